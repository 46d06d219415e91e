// Pressures that stay normal to their faces, and act on the area that those have once they are deformed. `pressure` is
// [B or 1, F], positive where it pushes into the face's element. Displacements and forces are [B, N, 3].
#pragma once

#include <span>
#include <vector>

#include <fempinn/fem/body.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

class FollowerPressure {
 public:
  /// The faces have to outlive Engine::bind.
  FollowerPressure(const Body& body, std::span<const Face> faces);

  /// Whether there is any face. The other methods need one.
  explicit operator bool() const { return count_ > 0; }
  Index face_count() const { return count_; }

  Tensor forces(const Tensor& pressure, const Tensor& u) const;
  /// The work that it does on the straight way between two displacements, [B, 1, 1].
  Tensor work(const Tensor& pressure, const Tensor& from, const Tensor& to) const;
  enum class Part { symmetric, skew };
  /// A part of the forces' derivative, times v. The skew part vanishes where the pressure has a potential: where it is
  /// uniform on a surface that is closed, or whose edge is held or lies in a plane of symmetry.
  Tensor rate(Part part, const Tensor& pressure, const Tensor& u, const Tensor& v) const;

 private:
  /// The faces that have one number of nodes, n, and so one rule of S points.
  class FacetBlock {
   public:
    /// `own` are places in `faces`.
    FacetBlock(const Body& body, std::span<const Face> faces, const std::vector<std::int32_t>& own);

    Tensor forces(const Tensor& pressure, const Tensor& u) const;
    Tensor rate(Part part, const Tensor& pressure, const Tensor& u, const Tensor& v) const;

   private:
    struct Tangents;
    Tensor at_corners(const Tensor& nodal) const;
    Tensor table(int which, const Tensor& like) const;
    Tangents tangents(const Tensor& corners) const;
    Tangents deformed_tangents(const Tensor& u) const;
    Tensor tested(const Tensor& at_points, int which) const;
    Tensor assemble(const Tensor& pressure, const Tensor& corners) const;

    Index count_, node_count_;
    Variable own_;        ///< [F], or empty if it has all faces.
    Variable nodes_;      ///< [F n]
    Variable positions_;  ///< [1, 3, F, n], from each face's first node.
    /// [6, n, S]: the shape functions and their slopes along xi and eta, and then the same times the points' weights.
    Variable tables_;
  };

  Index count_;
  std::vector<FacetBlock> blocks_;
};

}  // namespace fempinn::detail
