// The cells of a VTU file, of every dimension, with their nodes in our order.
#pragma once

#include <span>
#include <vector>

#include <fempinn/io/vtu/document.hpp>

namespace fempinn::detail {

class VtkCellList {
 public:
  /// `cells` is the element Cells. Solid cells that have no Cell are refused.
  VtkCellList(VtkDocument& document, pugi::xml_node cells, Index cell_count, Index point_count);

  Index size() const { return std::ssize(forms_); }
  int dimension(Index cell) const { return forms_[cell].dimension; }
  std::span<const std::int32_t> nodes(Index cell) const {
    return std::span(nodes_).subspan(offsets_[cell], offsets_[cell + 1] - offsets_[cell]);
  }
  /// The vertices of a triangle or a quadrilateral. Any other cell gives none.
  std::span<const std::int32_t> face_vertices(Index cell) const { return nodes(cell).first(forms_[cell].vertices); }

 private:
  struct Form {
    std::uint8_t dimension, vertices;
  };
  /// Puts the nodes of a cell in our order.
  static Form adopt(double type, std::span<std::int32_t> nodes, Index cell, const Place& file);

  std::vector<Form> forms_;
  std::vector<std::size_t> offsets_{0};
  std::vector<std::int32_t> nodes_;
};

}  // namespace fempinn::detail
