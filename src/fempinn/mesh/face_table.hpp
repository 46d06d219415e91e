#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// Which element lies across each face of each element, for passes that visit all faces of every sample.
class FaceTable {
 public:
  /// Stands for the neighbour of a face on the surface.
  static constexpr std::int32_t none = -1;
  /// Stands for the neighbour of a side that the cell lacks, or that has collapsed to a line.
  static constexpr std::int32_t absent = -2;
  /// A face's vertices in order around it, by their places among an element's nodes. A triangle has its last twice.
  using Corners = std::array<int, 4>;

  /// One face of one element.
  class Link {
   public:
    Index neighbour() const { return neighbour_; }
    /// The neighbour's side that this face is.
    int facing_side() const { return facing_side_; }
    bool has_opposite() const { return opposite_ < element_sides; }
    /// The element's side that shares no vertex with this one.
    int opposite() const { return opposite_; }

    Corners corners() const { return unpack(corners_); }
    /// The neighbour's corners at the same nodes.
    Corners facing_corners() const { return unpack(facing_corners_); }

   private:
    friend FaceTable;
    static unsigned pack(const Corners& c) { return c[0] | c[1] << 3 | c[2] << 6 | c[3] << 9; }
    static Corners unpack(int bits) { return {bits & 7, bits >> 3 & 7, bits >> 6 & 7, bits >> 9}; }

    std::int32_t neighbour_ = absent;
    std::uint16_t corners_ : 12 = 0, opposite_ : 4 = element_sides;
    std::uint16_t facing_corners_ : 12 = 0, facing_side_ : 4 = 0;
  };
  using Links = std::array<Link, element_sides>;

  explicit FaceTable(const Mesh& mesh);
  static std::size_t bytes(const Mesh& mesh) { return sizeof(Links) * mesh.element_count(); }

  const Links& operator[](Index element) const { return links_[element]; }
  /// The faces that have no neighbour, in ascending order.
  std::vector<Face> surface() const;
  /// The most by which the numbers of two neighbours differ.
  Index bandwidth() const { return bandwidth_; }

  /// Calls visit(element, side) once for each face that two elements share, with the earlier of them.
  template <class Visitor>
  void for_inner_faces(const Visitor& visit) const {
    for (Index element = 0; element < std::ssize(links_); ++element) {
      for (int side = 0; side < element_sides; ++side) {
        if (links_[element][side].neighbour() > element) visit(element, side);
      }
    }
  }

 private:
  static Links links_of_lone(const Cell& cell);
  void connect(const Mesh& mesh, Face earlier, Face later);

  std::vector<Links> links_;
  Index bandwidth_ = 0;
};

}  // namespace fempinn::detail
