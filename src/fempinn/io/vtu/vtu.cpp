#include <fempinn/io/vtu/vtu.hpp>

#include <cmath>
#include <map>
#include <numeric>
#include <optional>

#include <fempinn/core/wording.hpp>
#include <fempinn/io/model/element_rows.hpp>
#include <fempinn/io/vtu/cell_list.hpp>
#include <fempinn/io/vtu/wedge_orientation.hpp>
#include <fempinn/mesh/mirrored.hpp>

namespace fempinn::detail {
namespace {

/// What a group costs of a file's allowance, beside its members.
constexpr std::size_t vtu_items_per_group = 64;

/// An array of cell data that holds only whole numbers.
struct CellLabels {
  std::string name;
  /// Only the arrays of the lowest rank answer to a bare number.
  int rank;
  /// The cells of each value and dimension.
  std::map<std::pair<std::int64_t, int>, std::vector<std::int32_t>> cells;
};

/// Real numbers that happen to be whole come last. Before them come the entities that meshio copies from a Gmsh file,
/// whose numbers in a problem file mean its physical groups.
int label_rank(pugi::xml_node array) {
  if (std::string_view(array.attribute("type").value()).starts_with("Float")) return 2;
  return std::string_view(array.attribute("Name").value()) == "gmsh:geometrical" ? 1 : 0;
}

class VtuReader {
 public:
  explicit VtuReader(const std::filesystem::path& path)
      : document_(path),
        piece_(only_piece()),
        cells_(document_, piece_.child("Cells"), count("NumberOfCells"), count("NumberOfPoints")) {}

  GroupedMesh read() {
    mesh_.nodes =
        document_.values(piece_.child("Points").child("DataArray"), 3 * count("NumberOfPoints"), "the array of points");
    mesh_.node_ids.resize(mesh_.node_count());
    std::iota(mesh_.node_ids.begin(), mesh_.node_ids.end(), 0);
    gather_elements();
    orient_wedges(mesh_);
    reorder_mirrored(mesh_, notes_);

    std::vector<CellLabels> arrays;
    for (const pugi::xml_node array : piece_.child("CellData").children("DataArray")) {
      if (std::optional<CellLabels> labels = read_labels(array)) arrays.push_back(std::move(*labels));
    }
    std::ranges::stable_sort(arrays, {}, &CellLabels::rank);
    std::vector<Group> groups;
    for (const CellLabels& labels : arrays) add_groups(labels, labels.rank == arrays.front().rank, groups);
    return {std::move(mesh_), std::move(groups), {std::string(document_.file().file)}, std::move(notes_)};
  }

 private:
  pugi::xml_node only_piece() const {
    const pugi::xml_node grid = document_.root().child("UnstructuredGrid");
    if (!grid) {
      refuse_at(document_.file(), "it holds VTK's {}, and a mesh must be an UnstructuredGrid",
                excerpt(document_.root().attribute("type").value()));
    }
    const auto pieces = grid.children("Piece");
    if (const auto count = std::distance(pieces.begin(), pieces.end()); count != 1) {
      refuse_at(document_.file(), "it has {} pieces; save the mesh as one, since pieces share no points", count);
    }
    return grid.child("Piece");
  }

  Index count(const char* attribute) const {
    const std::string_view text = piece_.attribute(attribute).value();
    const std::optional<std::int64_t> value = parse_integer(trimmed(text));
    if (!value || *value < 1 || *value > limits::mesh_items) {
      refuse_at(document_.file(), "{} is {}, but must be from 1 to {}", attribute, excerpt(text), limits::mesh_items);
    }
    return *value;
  }

  void gather_elements() {
    constexpr double most_bytes_per_cell = sizeof(std::int32_t) * (most_cell_nodes + 5);
    require_memory(most_bytes_per_cell * static_cast<double>(cells_.size()), document_.file().file);
    elements_.assign(cells_.size(), -1);
    for (Index cell = 0; cell < cells_.size(); ++cell) {
      if (cells_.dimension(cell) < 3) continue;
      elements_[cell] = static_cast<std::int32_t>(mesh_.element_count());
      append_element(mesh_, cells_.nodes(cell));
      mesh_.element_ids.push_back(cell);
    }
    if (mesh_.elements.empty()) {
      refuse_at(document_.file(), "it has only points, lines and surfaces, and no tetrahedra, wedges or hexahedra");
    }
    const std::vector<std::int32_t> merged = merge_repeated_elements(mesh_);
    for (std::int32_t& element : elements_) element = element < 0 ? element : merged[element];
    if (const Index repeats = std::ssize(merged) - mesh_.element_count(); repeats > 0) {
      notes_.push_back(fmt::format("the mesh is read without {} of earlier cells", counted(repeats, "repetition")));
    }
  }

  std::optional<CellLabels> read_labels(pugi::xml_node array) {
    CellLabels labels{array.attribute("Name").value(), label_rank(array)};
    // VTK's own arrays, such as vtkOriginalCellIds, and the ids in our exports are no regions.
    if (!VtkDocument::is_numeric(array) || array.attribute("NumberOfComponents").as_int(1) > 1 ||
        labels.name.starts_with("vtk") || labels.name == "element_id") {
      return std::nullopt;
    }
    const std::string what = "the cell data " + excerpt(labels.name);
    if (labels.name.size() > limits::name_bytes) {
      refuse_at(document_.file(), "the name of {} is longer than {} bytes", what, limits::name_bytes);
    }
    const std::vector<double> values = document_.values(array, cells_.size(), what);
    const auto is_whole = [](double value) { return value == std::floor(value) && std::abs(value) <= 0x1p53; };
    if (!std::ranges::all_of(values, is_whole)) return std::nullopt;
    for (std::int32_t cell = 0; cell < cells_.size(); ++cell) {
      labels.cells[{static_cast<std::int64_t>(values[cell]), cells_.dimension(cell)}].push_back(cell);
      if (labels.cells.size() <= limits::selections) continue;
      notes_.push_back(fmt::format("{} give no groups, as they have more than {} values", what, limits::selections));
      return std::nullopt;
    }
    return labels;
  }

  /// A value that cells of several dimensions have makes a group of each, as in "material 2 (surface)".
  void add_groups(const CellLabels& labels, bool answers_to_numbers, std::vector<Group>& groups) {
    for (const auto& [key, cells] : labels.cells) {
      const auto [value, dimension] = key;
      Group group = group_of(cells);
      group.name = fmt::format("{} {}", labels.name, value);
      if (std::next(labels.cells.lower_bound({value, 0})) != labels.cells.lower_bound({value + 1, 0})) {
        group.aliases.push_back(group.name);
        group.name += fmt::format(" ({})", dimension_names[dimension]);
      }
      if (answers_to_numbers) {
        // Where two arrays give a number to the same cells, it is not ambiguous.
        const auto [first, is_new] = numbered_.emplace(key, &cells);
        if (is_new || *first->second != cells) group.aliases.push_back(std::to_string(value));
      }
      groups.push_back(std::move(group));
    }
  }

  Group group_of(std::span<const std::int32_t> cells) {
    document_.spend(vtu_items_per_group);
    Group group;
    for (const Index cell : cells) {
      if (cells_.dimension(cell) == 3) {
        group.elements.push_back(elements_[cell]);
        continue;
      }
      const std::span<const std::int32_t> nodes = cells_.nodes(cell);
      document_.spend(nodes.size());
      group.nodes.insert(group.nodes.end(), nodes.begin(), nodes.end());
      if (cells_.dimension(cell) == 2) add_face(cells_.face_vertices(cell), group);
    }
    make_set(group.nodes);
    make_set(group.faces);
    make_set(group.elements);
    return group;
  }

  void add_face(std::span<const std::int32_t> vertices, Group& group) {
    if (!faces_) faces_.emplace(mesh_);
    const std::span<const Face> found = vertices.empty()
                                            ? std::span<const Face>()
                                            : faces_->find({vertices[0], vertices[1], vertices[2], vertices.back()});
    if (found.empty()) {
      group.face_flaw = "it has surface cells that are not faces of solid cells";
      return;
    }
    group.faces.push_back(found.front());
    // A linear surface cell on a quadratic solid stands for all the nodes of its face.
    append_face_nodes(mesh_, found.front(), group.nodes);
  }

  VtkDocument document_;
  pugi::xml_node piece_;
  VtkCellList cells_;
  Mesh mesh_;
  std::vector<std::int32_t> elements_;  ///< The element of each cell, or -1.
  std::optional<FaceIndex> faces_;
  std::map<std::pair<std::int64_t, int>, const std::vector<std::int32_t>*> numbered_;
  std::vector<std::string> notes_;
};

}  // namespace

GroupedMesh read_vtu(const std::filesystem::path& path) { return VtuReader(path).read(); }

}  // namespace fempinn::detail
