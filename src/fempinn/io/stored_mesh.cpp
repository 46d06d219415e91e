#include <fempinn/io/stored_mesh.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/case_group.hpp>

namespace fempinn::detail {
namespace {

bool is_whole_id(double value) { return value == std::floor(value) && std::abs(value) <= 0x1p53; }

/// Every `stride`th value. An id only labels, so where some are not whole there are none.
std::vector<std::int64_t> ids_in_column(const std::vector<double>& table, std::size_t stride) {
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
int infer_index_base(const Hdf5Object& dataset, const Mesh& mesh) {
  const std::vector<std::int32_t>& numbers = mesh.elements;
  const Index nodes = mesh.node_count();
  const auto zero = std::find(numbers.begin(), numbers.end(), 0);
  const auto [least, most] = std::minmax_element(numbers.begin(), numbers.end());
  if (zero != numbers.end() && *most == nodes) {
    refuse(
        "{}: element {} has node 0 and element {} has node {}, so one is out of range: the {} nodes run from 0 to {}, "
        "or from 1 to {}",
        dataset.place(), mesh.element_name((zero - numbers.begin()) / 8),
        mesh.element_name((most - numbers.begin()) / 8), nodes, nodes, nodes - 1, nodes);
  }
  if (zero != numbers.end()) return 0;
  if (*least < 0 || *most >= nodes) return 1;
  refuse("{} uses nodes {} to {} of {}, which could be counted from 0 or from 1; give it the attribute index_base",
         dataset.place(), *least, *most, nodes);
}

void read_element_table(const Hdf5Object& dataset, const std::optional<Hdf5Object>& stated_base, AxisHabits& habits,
                        std::vector<std::string>& notes, Mesh& mesh) {
  const Index columns = element_table_columns(dataset.shape(), habits);
  const ArrayForm form{{1, ArrayForm::any, columns}, "[E, 8], or [E, 9] with ids first: eight-node hexahedra"};
  const std::vector<double> table = StoredArray(dataset, form, habits, notes).values();
  if (columns == 9) mesh.element_ids = ids_in_column(table, 9);

  mesh.elements.resize(table.size() / columns * 8);
  for (Index i = 0; i < std::ssize(mesh.elements); ++i) {
    const double number = table[i / 8 * columns + columns - 8 + i % 8];
    if (!is_whole_id(number) || std::abs(number) > std::numeric_limits<std::int32_t>::max()) {
      refuse("{}: {} holds {}, which is not a node number", dataset.place(),
             mesh.element_ids.empty() ? fmt::format("row {} (from 0)", i / 8) : "element " + mesh.element_name(i / 8),
             std::isnan(number) ? "NaN" : fmt::format("{}", number));
    }
    mesh.elements[i] = static_cast<std::int32_t>(number);
  }

  if (stated_base) {
    const std::string text = stated_base->text();
    if (text != "0" && text != "1") refuse("{} must be 0 or 1, not '{}'", stated_base->place(), text);
    mesh.index_base = text == "1" ? 1 : 0;
  } else {
    mesh.index_base = infer_index_base(dataset, mesh);
  }
  for (Index i = 0; i < std::ssize(mesh.elements); ++i) {
    const Index node = Index{mesh.elements[i]} - mesh.index_base;
    if (node < 0 || node >= mesh.node_count()) {
      refuse("{}: element {} has node {}, which is out of range: the nodes run from {} to {}", dataset.place(),
             mesh.element_name(i / 8), mesh.elements[i], mesh.index_base, mesh.node_count() - 1 + mesh.index_base);
    }
    mesh.elements[i] = static_cast<std::int32_t>(node);
  }
}

}  // namespace

Mesh read_stored_mesh(const Hdf5Object& group, const std::optional<Hdf5Object>& file_index_base, AxisHabits& habits,
                      std::vector<std::string>& notes) {
  const CaseGroup entries(
      group, {.members = {"nodes", "elements"}, .attributes = {"index_base"}, .labels = {"node_ids", "element_ids"}},
      notes);
  const auto read_ids = [&](const Hdf5Object& dataset, Index count) {
    return ids_in_column(StoredArray(dataset, {{1, count, 1}, fmt::format("[{}]", count)}, habits, notes).values(), 1);
  };
  Mesh mesh;
  mesh.nodes = StoredArray(entries.require("nodes"), {{1, ArrayForm::any, 3}, "[N, 3]"}, habits, notes).values();
  if (const auto ids = entries.find("node_ids")) mesh.node_ids = read_ids(*ids, mesh.node_count());

  const Hdf5Object table = entries.require("elements");
  std::optional<Hdf5Object> base = CaseGroup(table, {.attributes = {"index_base"}}, notes).find("index_base");
  if (!base) base = entries.find("index_base");
  read_element_table(table, base ? base : file_index_base, habits, notes, mesh);
  if (const auto ids = entries.find("element_ids")) mesh.element_ids = read_ids(*ids, mesh.element_count());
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
}

}  // namespace fempinn::detail
