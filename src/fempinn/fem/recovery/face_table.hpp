#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <fempinn/fem/mesh.hpp>

namespace fempinn::detail {

/// Which element lies across each face of each element, for passes that visit all faces of every sample.
class FaceTable {
 public:
  static constexpr int faces = 6;
  static constexpr std::int32_t none = -1;
  /// A face's corners in order around it, as positions in Mesh::elements.
  using Corners = std::array<Index, 4>;

  explicit FaceTable(const Mesh& mesh);
  static std::size_t bytes(const Mesh& mesh) { return sizeof(Link) * faces * mesh.element_count(); }

  /// The element across a face, or `none` on the surface.
  Index neighbour(Index element, int face) const { return link(element, face).element; }
  /// The next element along the line that leads from the neighbour through the element, or `none`.
  Index behind(Index element, int face) const { return neighbour(element, face ^ 1); }
  /// The next element along the line that leads from the element through its neighbour, or `none`.
  Index beyond(Index element, int face) const { return behind(neighbour(element, face), link(element, face).face); }

  static Corners corners(Index element, int face) {
    const auto& own = face_corners[face];
    return {8 * element + own[0], 8 * element + own[1], 8 * element + own[2], 8 * element + own[3]};
  }
  /// The neighbour's corners at the same nodes.
  Corners facing_corners(Index element, int face) const {
    const Link& other = link(element, face);
    const auto corner = [&](int k) { return Index{8} * other.element + (other.corners >> 3 * k & 7); };
    return {corner(0), corner(1), corner(2), corner(3)};
  }

  /// Calls visit(element, face, neighbour) once for each face that two elements share.
  template <class Visitor>
  void for_inner_faces(const Visitor& visit) const {
    for (Index element = 0; element < std::ssize(links_); ++element) {
      for (int face = 0; face < faces; ++face) {
        if (const Index other = neighbour(element, face); other > element) visit(element, face, other);
      }
    }
  }

 private:
  /// Face 2 axis + side is the ElementFace with that axis and side.
  static constexpr std::array<std::array<int, 4>, faces> face_corners{
      {{0, 3, 7, 4}, {1, 2, 6, 5}, {0, 4, 5, 1}, {3, 7, 6, 2}, {0, 1, 2, 3}, {4, 5, 6, 7}}};

  struct Link {
    std::int32_t element = none;
    std::uint16_t face = 0;
    std::uint16_t corners = 0;  ///< Three bits hold each of the four.
  };

  const Link& link(Index element, int face) const { return links_[element][face]; }
  void connect(const Mesh& mesh, Index element, int face, Index other, int other_face);

  std::vector<std::array<Link, faces>> links_;
};

}  // namespace fempinn::detail
