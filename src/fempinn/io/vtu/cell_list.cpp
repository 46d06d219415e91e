#include <fempinn/io/vtu/cell_list.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/mesh/cells/cell.hpp>

namespace fempinn::detail {
namespace {

// The numbers of types are those of vtkCellType.h.
constexpr int vtk_polygon = 7, vtk_voxel = 11;
constexpr int vtk_points[] = {0, 1, 2};
constexpr int vtk_lines[] = {3, 4, 21, 35, 68, 75};
constexpr int vtk_triangles[] = {5, 22, 34, 69, 76};
constexpr int vtk_quadrilaterals[] = {8, 9, 23, 28, 30, 70, 77};
constexpr int vtk_other_surfaces[] = {6, vtk_polygon, 36};
constexpr int vtk_pyramids[] = {14, 27, 37, 74};

/// Further types that are one of our cells where they have this many nodes: the voxel, and the Lagrange cells.
constexpr std::pair<int, std::size_t> vtk_like_cells[] = {{vtk_voxel, 8}, {71, 4}, {71, 10}, {72, 8}, {73, 6}};

bool is_index_below(double value, double end) { return value >= 0 && value < end && value == std::floor(value); }

const Cell& solid_vtk_cell(double type, std::size_t nodes, Index number, const Place& file) {
  for (const Cell& cell : Cell::all()) {
    if (cell.definition().vtk.type != type) continue;
    if (&cell == Cell::with_nodes(nodes)) return cell;
    refuse_at(file, "cell {} is a {} (VTK type {}), but lists {} points", number, cell.name(), type, nodes);
  }
  for (const auto& [like_type, like_nodes] : vtk_like_cells) {
    if (like_type == type && like_nodes == nodes) return *Cell::with_nodes(nodes);
  }
  refuse_at(file,
            "cell {} is {} VTK type {} with {} points, which is not supported; the mesh must be of tetrahedra with 4 "
            "or 10 points, wedges with 6 or 15, and hexahedra with 8 or 20. Gmsh makes those with "
            "Mesh.SecondOrderIncomplete = 1",
            number, std::ranges::count(vtk_pyramids, type) > 0 ? "a pyramid, of" : "of", type, nodes);
}

}  // namespace

VtkCellList::VtkCellList(VtkDocument& document, pugi::xml_node cells, Index cell_count, Index point_count) {
  const auto read = [&](const char* name, Index count) {
    return document.values(cells.find_child_by_attribute("DataArray", "Name", name), count,
                           fmt::format("the array '{}'", name));
  };
  for (const double end : read("offsets", cell_count)) {
    if (!is_index_below(end, static_cast<double>(most_cell_nodes * limits::mesh_items)) ||
        end < static_cast<double>(offsets_.back())) {
      refuse_at(document.file(), "the offset of cell {} is {}, but offsets must be whole numbers that do not fall",
                offsets_.size() - 1, end);
    }
    offsets_.push_back(static_cast<std::size_t>(end));
  }
  const std::vector<double> connectivity = read("connectivity", static_cast<Index>(offsets_.back()));
  const std::vector<double> types = read("types", cell_count);
  require_memory(static_cast<double>(sizeof(std::int32_t) * connectivity.size()), document.file().file);
  nodes_.reserve(connectivity.size());
  for (Index cell = 0; cell < cell_count; ++cell) {
    for (std::size_t k = offsets_[cell]; k < offsets_[cell + 1]; ++k) {
      if (!is_index_below(connectivity[k], static_cast<double>(point_count))) {
        refuse_at(document.file(), "cell {} has point {}, but the points run from 0 to {}", cell, connectivity[k],
                  point_count - 1);
      }
      nodes_.push_back(static_cast<std::int32_t>(connectivity[k]));
    }
    forms_.push_back(adopt(types[cell], std::span(nodes_).subspan(offsets_[cell]), cell, document.file()));
  }
}

VtkCellList::Form VtkCellList::adopt(double type, std::span<std::int32_t> nodes, Index cell, const Place& file) {
  const auto is_among = [&](std::span<const int> types) { return std::ranges::count(types, type) > 0; };
  const auto face = [&](std::uint8_t vertices) { return Form{2, nodes.size() < vertices ? std::uint8_t{} : vertices}; };
  if (is_among(vtk_points)) return {0, 0};
  if (is_among(vtk_lines)) return {1, 0};
  if (is_among(vtk_triangles) || (type == vtk_polygon && nodes.size() == 3)) return face(3);
  if (is_among(vtk_quadrilaterals) || (type == vtk_polygon && nodes.size() == 4)) return face(4);
  if (is_among(vtk_other_surfaces)) return face(0);

  const FileCode& own = solid_vtk_cell(type, nodes.size(), cell, file).definition().vtk;
  static const FileCode voxel{vtk_voxel, {0, 1, 3, 2, 4, 5, 7, 6}};
  const FileCode& code = type == vtk_voxel ? voxel : own;
  std::array<std::int32_t, most_cell_nodes> listed{};
  std::ranges::copy(nodes, listed.begin());
  for (int node = 0; node < std::ssize(nodes); ++node) nodes[node] = listed[code.place_of(node)];
  return {3, 0};
}

}  // namespace fempinn::detail
