#pragma once

#include <vector>

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/element_strains.hpp>
#include <fempinn/fem/hex8/element_matrix.hpp>

namespace fempinn::detail {

/// The matrix of one element, of any cell, on the host and in float64. It allocates only for a larger cell than it has
/// met.
class UnitStiffness {
 public:
  /// With `laplacian` it is of the integral of grad u : grad v, and not of the stiffness.
  explicit UnitStiffness(bool laplacian = false) : laplacian_(laplacian) {}

  /// For a modulus of one, and without films.
  void compute(const Mesh& mesh, Index element, const ElementRule& rule, const BodyLaw& law);
  /// For a tangent at each point, or one for all.
  void compute(ElementStrains& strains, std::span<const UnitTensor> tangents);
  /// Adds the films [E, 6] of the element, over its modulus. Returns whether it has any.
  bool add_films(const Mesh& mesh, Index element, std::span<const double> film, double modulus);

  int node_count() const { return count_; }
  /// The unknowns at a node: 1 or 3.
  int width() const { return width_; }
  /// [nodes, width, width]: the blocks of one node's row.
  const double* row(int node) const { return &blocks_[width_ * width_ * node * count_]; }
  /// The row of a node's degree of freedom along an axis is 3 node + axis, for a scalar too.
  double operator()(int i, int j) const {
    if (width_ == 1) return i % 3 == 0 && j % 3 == 0 ? row(i / 3)[j / 3] : 0;
    return row(i / 3)[9 * (j / 3) + 3 * (i % 3) + j % 3];
  }

 protected:
  /// Whether the element's matrix is one that a Hex8Pack finds.
  bool suits_pack(const Mesh& mesh, Index element, const BodyLaw& law) const;
  void take(const Hex8Pack& pack, int lane);

 private:
  void integrate(const Mesh& mesh, Index element, const ElementRule& rule, double poisson);

  bool laplacian_;
  int count_ = 0, width_ = 3;
  std::vector<double> blocks_, gradients_;
  ElementStrains strains_;
};

/// Those of a body's elements, one after another.
class ElementMatrices : public UnitStiffness {
 public:
  /// The body is borrowed, and so is any ascending list of the elements that will be asked for, if those are not all.
  explicit ElementMatrices(const Body& body, bool laplacian = false, std::span<const std::int32_t> wanted = {})
      : UnitStiffness(laplacian), body_(body), wanted_(wanted) {}

  /// Makes this element's the present matrix. It returns false if that was so already, since the element is a shifted
  /// copy of the last, as in a regular block. Such matrices agree to about twelve digits.
  bool load(Index element);
  /// The same with its films, so that the matrix times this modulus is the element's whole part of the stiffness.
  void load_with_films(Index element, double modulus);

 private:
  void fill_pack(Index first);

  Hex8Pack pack_;
  const Body& body_;
  std::span<const std::int32_t> wanted_;
  Index known_ = -1;
};

}  // namespace fempinn::detail
