#include <fempinn/io/stored_mesh.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/case_group.hpp>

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

/// 9 if the table has a column of ids, otherwise 8.
Index element_table_columns(const Shape& shape, const AxisHabits& habits) {
  const auto has = [&](Index extent) { return std::find(shape.begin(), shape.end(), extent) != shape.end(); };
  if (!has(8) || !has(9)) return has(9) ? 9 : 8;
  const bool nine_comes_last = std::find(shape.begin(), shape.end(), 9) > std::find(shape.begin(), shape.end(), 8);
  return nine_comes_last != habits.reversed ? 9 : 8;
}

/// From the node numbers alone: only a table that counts from 0 has a 0, and only one that counts from 1 reaches N.
int infer_index_base(const std::string& place, const Mesh& mesh) {
  const std::vector<std::int32_t>& numbers = mesh.elements;
  const Index nodes = mesh.node_count();
  const auto zero = std::find(numbers.begin(), numbers.end(), 0);
  const auto [least, most] = std::minmax_element(numbers.begin(), numbers.end());
  if (zero != numbers.end() && *most == nodes) {
    refuse(
        "{}: element {} has node 0 and element {} has node {}, so one is out of range: the {} nodes run from 0 to {}, "
        "or from 1 to {}",
        place, mesh.element_name((zero - numbers.begin()) / 8), mesh.element_name((most - numbers.begin()) / 8), nodes,
        nodes, nodes - 1, nodes);
  }
  if (zero != numbers.end()) return 0;
  if (*least < 0 || *most >= nodes) return 1;
  refuse(
      "{} uses nodes {} to {} of {}, which could be counted from 0 or from 1; settle it with the attribute (in Python, "
      "the keyword) index_base",
      place, *least, *most, nodes);
}

/// Refuses a mesh that cannot be as large as it declares, before any of it is in memory.
void check_mesh_size(const StoredArray& nodes, const StoredArray& elements) {
  const auto check = [](const StoredArray& array, const char* items, const StoredArray& other, const char* others) {
    const Index count = array.extent(1);
    const Hdf5Object& dataset = array.dataset();
    if (count > limits::mesh_items) {
      refuse("{} declares {} {}, and the limit is {}", dataset.place(), count, items, limits::mesh_items);
    }
    dataset.require_stored();
    if (count - limits::spare_mesh_items > 8 * other.extent(1)) {
      refuse("{} declares {} {}, which is too many for {} {}", dataset.place(), count, items, other.extent(1), others);
    }
  };
  check(nodes, "nodes", elements, "elements");
  check(elements, "elements", nodes, "nodes");
  // A table of one value compresses little better than that of a regular grid, so its size cannot give it away.
  if (elements.extent(1) > limits::spare_mesh_items && elements.row(0) == elements.row(1)) {
    refuse("{}: its first two rows are the same; was it ever written?", elements.dataset().place());
  }
  const Index table_bytes = (9 * sizeof(double) + 8 * sizeof(std::int32_t)) * elements.extent(1);
  require_memory(static_cast<double>(3 * sizeof(double) * nodes.extent(1) + table_bytes),
                 nodes.dataset().place() + " and its elements");
}

std::optional<int> stated_index_base(const std::optional<Hdf5Object>& attribute) {
  if (!attribute) return std::nullopt;
  const std::string text = attribute->text();
  if (text != "0" && text != "1") refuse("{} must be 0 or 1, not '{}'", attribute->place(), text);
  return text == "1" ? 1 : 0;
}

}  // namespace

void set_element_table(Mesh& mesh, std::span<const double> table, Index columns, std::optional<int> index_base,
                       const std::string& place) {
  if (columns == 9) mesh.element_ids = ids_in_column(table, 9);

  mesh.elements.resize(table.size() / columns * 8);
  for (Index i = 0; i < std::ssize(mesh.elements); ++i) {
    const double number = table[i / 8 * columns + columns - 8 + i % 8];
    if (!is_whole_id(number) || std::abs(number) > std::numeric_limits<std::int32_t>::max()) {
      refuse("{}: {} holds {}, which is not a node number", place,
             mesh.element_ids.empty() ? fmt::format("row {} (from 0)", i / 8) : "element " + mesh.element_name(i / 8),
             std::isnan(number) ? "NaN" : fmt::format("{}", number));
    }
    mesh.elements[i] = static_cast<std::int32_t>(number);
  }

  mesh.index_base = index_base ? *index_base : infer_index_base(place, mesh);
  for (Index i = 0; i < std::ssize(mesh.elements); ++i) {
    const Index node = Index{mesh.elements[i]} - mesh.index_base;
    if (node < 0 || node >= mesh.node_count()) {
      refuse("{}: element {} has node {}, which is out of range: the nodes run from {} to {}", place,
             mesh.element_name(i / 8), mesh.elements[i], mesh.index_base, mesh.node_count() - 1 + mesh.index_base);
    }
    mesh.elements[i] = static_cast<std::int32_t>(node);
  }
}

Mesh read_stored_mesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
                      std::vector<std::string>& notes) {
  const CaseGroup entries(group,
                          {.members = {"nodes", "elements", "element_kinds"},
                           .attributes = {"index_base"},
                           .labels = {"node_ids", "element_ids"}},
                          notes);
  const auto read_column = [&](const Hdf5Object& dataset, Index count) {
    return StoredArray(dataset, {{1, count, 1}, fmt::format("[{}]", count)}, habits, notes).values();
  };
  const auto read_ids = [&](const Hdf5Object& dataset, Index count) {
    return ids_in_column(read_column(dataset, count), 1);
  };
  const StoredArray nodes(entries.require("nodes"), {{1, ArrayForm::any, 3}, "[N, 3]"}, habits, notes);
  const Hdf5Object table = entries.require("elements");
  const ArrayForm form{{1, ArrayForm::any, element_table_columns(table.shape(), habits)},
                       "[E, 8], or [E, 9] with ids first: eight-node hexahedra"};
  const StoredArray elements(table, form, habits, notes);
  check_mesh_size(nodes, elements);

  Mesh mesh;
  mesh.nodes = nodes.values();
  if (const auto ids = entries.find("node_ids")) mesh.node_ids = read_ids(*ids, mesh.node_count());
  std::optional<Hdf5Object> base = CaseGroup(table, {.attributes = {"index_base"}}, notes).find("index_base");
  if (!base) base = entries.find("index_base");
  set_element_table(mesh, elements.values(), elements.extent(2), stated_index_base(base ? base : file_index_base),
                    table.place());
  if (const auto ids = entries.find("element_ids")) mesh.element_ids = read_ids(*ids, mesh.element_count());
  if (const auto kinds = entries.find("element_kinds")) {
    for (const double kind : read_column(*kinds, mesh.element_count())) {
      if (kind != 0 && kind != 1 && kind != 2 && kind != 3) {
        refuse("{} is {} in element {}; the kinds are 0 (full), 1 (bbar), 2 (incompatible) and 3 (enhanced)",
               kinds->place(), kind, mesh.element_name(std::ssize(mesh.element_kinds)));
      }
      mesh.element_kinds.push_back(static_cast<ElementKind>(kind));
    }
  }
  return mesh;
}

void write_stored_mesh(const Hdf5Object& root, const Mesh& mesh) {
  const Hdf5Object group = root.add_group("mesh");
  group.add_dataset("nodes", {mesh.node_count(), 3}, mesh.nodes.data());
  const int index_base = 0;
  group.add_dataset("elements", {mesh.element_count(), 8}, mesh.elements.data())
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
