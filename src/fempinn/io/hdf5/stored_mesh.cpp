#include <fempinn/io/hdf5/stored_mesh.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/hdf5/case_group.hpp>
#include <fempinn/mesh/mirrored.hpp>

namespace fempinn::detail {
namespace {

bool is_whole_id(double value) { return value == std::floor(value) && std::abs(value) <= 0x1p53; }

/// Every `stride`th value. An id only labels, so where some are not whole there are none.
std::vector<std::int64_t> ids_in_column(std::span<const double> table, std::size_t stride) {
  std::vector<std::int64_t> ids(table.size() / stride);
  for (std::size_t row = 0; row < ids.size(); ++row) {
    if (!is_whole_id(table[row * stride])) return {};
    ids[row] = static_cast<std::int64_t>(table[row * stride]);
  }
  return ids;
}

/// The nodes in a row of so many columns, of which the first may hold ids; 0 if no cell fits. That is unambiguous,
/// since no two cells' node counts differ by one.
int nodes_in_row(Index columns) {
  return static_cast<int>(Cell::with_nodes(columns) ? columns : Cell::with_nodes(columns - 1) ? columns - 1 : 0);
}

/// The extents of a table that could be its number of columns. The one that the file's other arrays suggest is first.
std::vector<Index> possible_columns(const Shape& shape, const AxisHabits& habits) {
  std::vector<Index> columns;
  for (const Index extent : shape) {
    if (nodes_in_row(extent) > 0 && std::ranges::count(columns, extent) == 0) columns.push_back(extent);
  }
  if (!habits.reversed) std::ranges::reverse(columns);
  return columns;
}

/// Infers the base from the node numbers alone: only a table that counts from 0 has a 0, and only one that counts from
/// 1 reaches N.
int infer_index_base(const std::string& place, const Mesh& mesh) {
  const Index nodes = mesh.node_count();
  Index least = std::numeric_limits<Index>::max(), most = -1, with_zero = -1, with_most = -1;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (const Index number : mesh.nodes_of(element)) {
      if (number == 0 && with_zero < 0) with_zero = element;
      if (number >= most) with_most = element;
      least = std::min(least, number);
      most = std::max(most, number);
    }
  }
  if (with_zero >= 0 && most == nodes) {
    refuse(
        "{}: element {} has node 0 and element {} has node {}, so one is out of range: the {} nodes run from 0 to {}, "
        "or from 1 to {}{}",
        place, mesh.element_name(with_zero), mesh.element_name(with_most), nodes, nodes, nodes - 1, nodes,
        mesh.nodes_of(with_zero).back() == 0 ? ". If zeros fill up short rows, set index_base to 1" : "");
  }
  if (with_zero >= 0) return 0;
  if (least < 0 || most >= nodes) return 1;
  refuse(
      "{} uses nodes {} to {} of {}, which could be counted from 0 or from 1; settle it with the attribute (in Python, "
      "the keyword) index_base",
      place, least, most, nodes);
}

/// Makes the numbers count from 0, and the rest of each short row `no_node`. Returns the length of the longest row.
int renumber_rows(Mesh& mesh, bool zeros_fill_rows, const std::string& place) {
  int longest = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::span row(&mesh.elements[mesh.width * element], mesh.width);
    int count = mesh.width;
    while (count > 0 && (row[count - 1] == Mesh::no_node || (zeros_fill_rows && row[count - 1] == 0))) --count;
    if (!Cell::with_nodes(count)) count = mesh.width;  // What seemed to fill it up is then refused as a node.
    for (std::int32_t& number : row.first(count)) {
      const Index node = Index{number} - mesh.index_base;
      if (node < 0 || node >= mesh.node_count()) {
        refuse("{}: element {} has node {}, which is out of range: the nodes run from {} to {}", place,
               mesh.element_name(element), number, mesh.index_base, mesh.node_count() - 1 + mesh.index_base);
      }
      number = static_cast<std::int32_t>(node);
    }
    std::ranges::fill(row.subspan(count), Mesh::no_node);
    longest = std::max(longest, count);
  }
  return longest;
}

void narrow_rows(Mesh& mesh, int width) {
  const Index size = mesh.element_count() * width;
  for (Index i = 0; i < size; ++i) mesh.elements[i] = mesh.elements[i / width * mesh.width + i % width];
  mesh.elements.resize(size);
  mesh.width = width;
}

/// Refuses a mesh that cannot be as large as it declares, before any of it is in memory.
void check_mesh_size(const StoredArray& nodes, const StoredArray& elements) {
  const auto check = [](const StoredArray& array, const char* items, const StoredArray& other, const char* others,
                        Index most_for_each) {
    const Index count = array.extent(1);
    const Hdf5Object& dataset = array.dataset();
    if (count > limits::mesh_items) {
      refuse("{} declares {} {}, and the limit is {}", dataset.place(), count, items, limits::mesh_items);
    }
    dataset.require_stored();
    if (count - limits::spare_mesh_items > most_for_each * other.extent(1)) {
      refuse("{} declares {} {}, which is too many for {} {}", dataset.place(), count, items, other.extent(1), others);
    }
  };
  const Index width = nodes_in_row(elements.extent(2));
  check(nodes, "nodes", elements, "elements", width);
  check(elements, "elements", nodes, "nodes", 8);  // A mesh of linear tetrahedra has up to seven for each node.
  // A table of one value compresses little better than that of a regular grid, so its size cannot give it away.
  if (elements.extent(1) > limits::spare_mesh_items && elements.row(0) == elements.row(1)) {
    refuse("{}: its first two rows are the same; was it ever written?", elements.dataset().place());
  }
  const std::size_t table_bytes = ((width + 1) * sizeof(double) + width * sizeof(std::int32_t)) * elements.extent(1);
  require_memory(static_cast<double>(3 * sizeof(double) * nodes.extent(1) + table_bytes),
                 nodes.dataset().place() + " and its elements");
}

std::optional<int> stated_index_base(const std::optional<Hdf5Object>& attribute) {
  if (!attribute) return std::nullopt;
  const std::string text = attribute->text();
  if (text != "0" && text != "1") refuse("{} must be 0 or 1, not '{}'", attribute->place(), text);
  return text == "1" ? 1 : 0;
}

/// The group /mesh, whose table of elements may have to be read in more than one way.
class StoredMesh {
 public:
  StoredMesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
             std::vector<std::string>& notes)
      : entries_(group,
                 {.members = {"nodes", "elements", "element_kinds"},
                  .attributes = {"index_base"},
                  .labels = {"node_ids", "element_ids"}},
                 notes),
        nodes_(entries_.require("nodes"), {{1, ArrayForm::any, 3}, "[N, 3]"}, habits, notes),
        table_(entries_.require("elements")) {
    std::optional<Hdf5Object> base = CaseGroup(table_, {.attributes = {"index_base"}}, notes).find("index_base");
    if (!base) base = entries_.find("index_base");
    index_base_ = stated_index_base(base ? base : file_index_base);
  }

  /// A shape such as [8, 10] holds eight tetrahedra, or ten hexahedra transposed. It is read in the way that gives a
  /// valid mesh. If both do or neither does, the other arrays decide, but a valid mesh of hexahedra comes first in a
  /// file that could be as old as format version 1.
  Index choose_columns(const AxisHabits& habits) const {
    std::vector<Index> choices = possible_columns(table_.shape(), habits);
    if (choices.size() < 2) return choices.empty() ? 8 : choices.front();
    const Index habitual = choices.front();
    if (habits.format_version == first_format_version) {
      std::ranges::stable_partition(choices, [](Index columns) { return nodes_in_row(columns) == 8; });
    }
    const auto valid = std::ranges::find_if(choices, [&](Index columns) { return is_valid(columns, habits); });
    return valid == choices.end() ? habitual : *valid;
  }

  Mesh read(Index columns, AxisHabits& habits, std::vector<std::string>& notes) const {
    const auto read_column = [&](const Hdf5Object& dataset, Index count) {
      return StoredArray(dataset, {{1, count, 1}, fmt::format("[{}]", count)}, habits, notes).values();
    };
    const auto read_ids = [&](const Hdf5Object& dataset, Index count) {
      return ids_in_column(read_column(dataset, count), 1);
    };
    const ArrayForm form{
        {1, ArrayForm::any, columns},
        "[E, 8] for hexahedra, or 4, 6, 10, 15 or 20 columns for the other cells, or one more with ids first"};
    const StoredArray elements(table_, form, habits, notes);
    check_mesh_size(nodes_, elements);

    Mesh mesh;
    mesh.nodes = nodes_.values();
    if (const auto ids = entries_.find("node_ids")) mesh.node_ids = read_ids(*ids, mesh.node_count());
    set_element_table(mesh, elements.values(), columns, index_base_, table_.place());
    if (const auto ids = entries_.find("element_ids")) mesh.element_ids = read_ids(*ids, mesh.element_count());
    if (const auto kinds = entries_.find("element_kinds")) {
      for (const double kind : read_column(*kinds, mesh.element_count())) {
        if (!is_whole_id(kind) || kind < 0 || kind >= static_cast<int>(ElementKind::listed)) {
          refuse(
              "{} is {} in element {}; the kinds are 0 (full), 1 (bbar), 2 (incompatible), 3 (enhanced) and 4 "
              "(reduced)",
              kinds->place(), kind, mesh.element_name(std::ssize(mesh.element_kinds)));
        }
        mesh.element_kinds.push_back(static_cast<ElementKind>(kind));
      }
    }
    return mesh;
  }

 private:
  bool is_valid(Index columns, AxisHabits habits) const {
    try {
      std::vector<std::string> notes;
      Mesh mesh = read(columns, habits, notes);
      reorder_mirrored(mesh, notes);
      validate(mesh, table_.place());
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  CaseGroup entries_;
  StoredArray nodes_;
  Hdf5Object table_;
  std::optional<int> index_base_;
};

}  // namespace

void set_element_table(Mesh& mesh, std::span<const double> table, Index columns, std::optional<int> index_base,
                       const std::string& place) {
  const int width = nodes_in_row(columns);
  if (width == 0) {
    refuse("{} has {} columns; expected 4, 6, 8, 10, 15 or 20, or one more with ids first", place, columns);
  }
  if (columns > width) mesh.element_ids = ids_in_column(table, columns);

  mesh.width = width;
  mesh.elements.resize(table.size() / columns * width);
  for (Index i = 0, row = 0; i < std::ssize(mesh.elements); ++i) {
    if (i == (row + 1) * width) ++row;
    const double number = table[i + (row + 1) * (columns - width)];
    if (!is_whole_id(number) || std::abs(number) > std::numeric_limits<std::int32_t>::max()) {
      refuse("{}: {} holds {}, which is not a node number", place,
             mesh.element_ids.empty() ? fmt::format("row {} (from 0)", row) : "element " + mesh.element_name(row),
             std::isnan(number) ? "NaN" : fmt::format("{}", number));
    }
    mesh.elements[i] = static_cast<std::int32_t>(number);
  }

  mesh.index_base = index_base ? *index_base : infer_index_base(place, mesh);
  const int longest = renumber_rows(mesh, index_base == 1, place);
  if (longest < width) narrow_rows(mesh, longest);
}

Mesh read_stored_mesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
                      std::vector<std::string>& notes) {
  const StoredMesh stored(group, file_index_base, habits, notes);
  return stored.read(stored.choose_columns(habits), habits, notes);
}

void write_stored_mesh(const Hdf5Object& root, const Mesh& mesh) {
  if (!is_all_hex8(mesh)) root.set_attribute("format_version", &second_format_version);
  const Hdf5Object group = root.add_group("mesh");
  group.add_dataset("nodes", {mesh.node_count(), 3}, mesh.nodes.data());
  const int index_base = 0;
  group.add_dataset("elements", {mesh.element_count(), mesh.width}, mesh.elements.data())
      .set_attribute("index_base", &index_base);
  if (!mesh.node_ids.empty()) group.add_dataset("node_ids", {mesh.node_count()}, mesh.node_ids.data());
  if (!mesh.element_ids.empty()) group.add_dataset("element_ids", {mesh.element_count()}, mesh.element_ids.data());
  if (mesh.element_kinds.empty()) return;
  std::vector<std::int32_t> kinds(mesh.element_count());
  std::transform(mesh.element_kinds.begin(), mesh.element_kinds.end(), kinds.begin(),
                 [](ElementKind kind) { return static_cast<std::int32_t>(kind); });
  group.add_dataset("element_kinds", {mesh.element_count()}, kinds.data());
}

}  // namespace fempinn::detail
