#include <fempinn/io/problem/selector.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/problem/image_table.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// A share of the mesh's diagonal, which is enough for coordinates that have been through single precision.
constexpr double default_box_tolerance = 1e-6;

bool group_offers(const Group& group, Selector::Kind kind) {
  if (kind == Selector::Kind::elements) return !group.elements.empty();
  return !group.faces.empty() || (kind == Selector::Kind::nodes && !group.nodes.empty());
}

std::span<const TomlValue> listed_selections(const TomlValue& where) {
  if (where.each().empty()) refuse_at(where.place, "'{}' is an empty list", where.key);
  return where.each();
}

Bounds bounds_of_nodes(const Mesh& mesh, const std::vector<std::int32_t>& nodes) {
  Bounds around;
  for (const Index node : nodes) around.include(&mesh.nodes[3 * node]);
  return around;
}

/// The part of `extent` that a table such as { x = [0, 2], z = "max" } gives, widened by its tolerance.
Bounds read_box(const TomlValue& box, const Bounds& extent) {
  const auto& [low, high] = extent;
  double tolerance = default_box_tolerance * std::hypot(high[0] - low[0], high[1] - low[1], high[2] - low[2]);
  if (const TomlValue* given = box.find("tolerance")) tolerance = given->real();
  if (tolerance < 0) refuse_at(box.place, "'tolerance' must not be negative");

  Bounds inside = extent;
  for (int axis = 0; axis < 3; ++axis) {
    if (const TomlValue* range = box.find(std::string(1, "xyz"[axis]))) {
      const std::span<const TomlValue> ends = range->each();
      if (ends.empty() || ends.size() > 2) refuse_at(range->place, "'{}' must be one coordinate or two", range->key);
      const auto coordinate = [&](const TomlValue& end) {
        const std::string word = canonical_name(end.text());
        return word == "min" ? extent.low[axis] : word == "max" ? extent.high[axis] : end.real();
      };
      inside.low[axis] = std::min(coordinate(ends.front()), coordinate(ends.back()));
      inside.high[axis] = std::max(coordinate(ends.front()), coordinate(ends.back()));
    }
    inside.low[axis] -= tolerance;
    inside.high[axis] += tolerance;
  }
  return inside;
}

bool box_holds(const Bounds& box, const double* point) {
  for (int axis = 0; axis < 3; ++axis) {
    if (point[axis] < box.low[axis] || point[axis] > box.high[axis]) return false;
  }
  return true;
}

/// Whether all the nodes of a face pass a test. A face whose vertices lie in a plane may curve out of it.
template <class Test>
bool whole_face_passes(const Mesh& mesh, Face face, const Test& passes) {
  const auto nodes = mesh.nodes_of(face / element_sides);
  return std::ranges::all_of(facet_of(mesh, face).nodes, [&](int node) { return passes(nodes[node]); });
}

}  // namespace

Selector::Selector(const GroupedMesh& source)
    : mesh_(source.mesh),
      is_slab_(source.is_slab),
      groups_(source.groups),
      voxel_values_(source.voxel_values),
      used_(used_nodes(mesh_)) {}

const FaceIndex& Selector::face_index() { return face_index_ ? *face_index_ : face_index_.emplace(mesh_); }

const Group& Selector::named(const TomlValue& name, Kind wanted) const {
  const std::string& typed = name.text();
  const std::string upper = upper_case(typed);
  std::vector<const Group*> found;
  const auto try_match = [&](const auto& matches) {
    if (!found.empty()) return;
    for (const Group& group : groups_) {
      if (matches(group)) found.push_back(&group);
    }
  };
  try_match([&](const Group& group) { return group.name == typed; });
  try_match([&](const Group& group) { return upper_case(group.name) == upper; });
  try_match([&](const Group& group) {
    return std::any_of(group.aliases.begin(), group.aliases.end(),
                       [&](const std::string& alias) { return upper_case(alias) == upper; });
  });
  // A surface and a volume often share a number.
  const auto unsuited = [&](const Group* group) { return !group_offers(*group, wanted); };
  if (!std::all_of(found.begin(), found.end(), unsuited)) std::erase_if(found, unsuited);

  if (found.size() != 1) {
    std::vector<std::string> names;
    for (const Group& group : groups_) {
      if (found.empty() || std::binary_search(found.begin(), found.end(), &group)) names.push_back(group.name);
    }
    if (!found.empty()) refuse_at(name.place, "{} is ambiguous: {}", excerpt(typed), names_there_are("", names));
    refuse_at(name.place, "the mesh has no group or set named {}; {}{}", excerpt(typed), names_there_are(typed, names),
              names.empty() ? ", so select by position, as in { x = \"min\" }" : "");
  }
  const Group& group = *found.front();
  if (!group.flaw.empty()) refuse_at(name.place, "{} cannot be used: {}", excerpt(group.name), group.flaw);
  if (group.nodes.empty() && group.faces.empty() && group.elements.empty()) {
    refuse_at(name.place, "{} is empty: the mesh has its name, but no node or element of it", excerpt(group.name));
  }
  return group;
}

Group Selector::within_box(const TomlValue& box, Kind wanted) {
  box.allow_keys({"x", "y", "z", "in", "tolerance"});
  if (!box.find("x") && !box.find("y") && !box.find("z")) refuse_at(box.place, "'{}' needs x, y or z", box.key);
  Group group;
  if (const TomlValue* name = box.find("in")) {
    group = named(*name, wanted);
  } else {
    group.elements.resize(mesh_.element_count());
    std::iota(group.elements.begin(), group.elements.end(), 0);
  }
  group.name = "the plane or box";
  group.nodes = nodes_of(group);
  std::erase_if(group.nodes, [&](std::int32_t node) { return !used_[node]; });
  if (group.nodes.empty()) refuse_at(box.place, "no element uses the nodes of the group after 'in'");
  const Bounds extent = bounds_of_nodes(mesh_, group.nodes), inside = read_box(box, extent);
  const auto is_inside = [&](Index node) { return box_holds(inside, &mesh_.nodes[3 * node]); };

  if (wanted == Kind::elements) {
    const std::vector<double> centres = centroids(mesh_);
    std::erase_if(group.elements, [&](Index element) { return !box_holds(inside, &centres[3 * element]); });
  } else {
    group.elements.clear();
    std::erase_if(group.nodes, [&](Index node) { return !is_inside(node); });
    const bool had_faces = !group.faces.empty();
    std::erase_if(group.faces, [&](Face face) { return !whole_face_passes(mesh_, face, is_inside); });
    if (wanted == Kind::faces && !had_faces) group.faces = boundary_faces_among(group.nodes);
  }
  if (wanted == Kind::elements ? group.elements.empty() : group.nodes.empty()) {
    const auto& [low, high] = extent;
    refuse_at(
        box.place, "no {} lies there; x runs from {:.7g} to {:.7g}, y from {:.7g} to {:.7g}, z from {:.7g} to {:.7g}",
        wanted == Kind::elements ? "element's centre" : "node", low[0], high[0], low[1], high[1], low[2], high[2]);
  }
  return group;
}

std::string Selector::element_text(Index element) const {
  return voxel_values_.empty() ? "element " + mesh_.element_name(element)
                               : fmt::format("the voxel value {}", voxel_values_[element]);
}

Group Selector::group_of(const TomlValue& item, Kind wanted) {
  if (!voxel_values_.empty() && chooses_values(item)) {
    const auto [low, high] = value_range(item);
    Group group{"the region of those voxel values"};
    for (std::int32_t element = 0; element < mesh_.element_count(); ++element) {
      if (low <= voxel_values_[element] && voxel_values_[element] <= high) group.elements.push_back(element);
    }
    return group;
  }
  if (item.kind == TomlValue::Kind::table) return within_box(item, wanted);
  Group group = named(item, wanted);
  group.name = excerpt(group.name);
  return group;
}

std::vector<std::int32_t> Selector::nodes_of(const Group& group) const {
  if (!group.nodes.empty()) return group.nodes;
  std::vector<std::int32_t> nodes;
  if (!group.faces.empty()) {
    for (const Face face : group.faces) append_face_nodes(mesh_, face, nodes);
    make_set(nodes);
    return nodes;
  }
  std::vector<bool> chosen(mesh_.node_count());
  for (const Index element : group.elements) {
    for (const Index node : mesh_.nodes_of(element)) chosen[node] = true;
  }
  for (std::int32_t node = 0; node < mesh_.node_count(); ++node) {
    if (chosen[node]) nodes.push_back(node);
  }
  return nodes;
}

std::vector<Face> Selector::boundary_faces_among(const std::vector<std::int32_t>& nodes) {
  std::vector<bool> chosen(mesh_.node_count());
  for (const std::int32_t node : nodes) chosen[node] = true;
  std::vector<Face> faces;
  const auto is_chosen = [&](Index node) -> bool { return chosen[node]; };
  for (std::int32_t element = 0; element < mesh_.element_count(); ++element) {
    if (std::ranges::none_of(mesh_.nodes_of(element), is_chosen)) continue;
    // The first two faces of a slab's element are its flat sides.
    for (Face face = element_sides * element + (is_slab_ ? 2 : 0); face < element_sides * (element + 1); ++face) {
      if (has_face(mesh_, face) && whole_face_passes(mesh_, face, is_chosen) && on_boundary(face))
        faces.push_back(face);
    }
  }
  return faces;
}

std::vector<std::int32_t> Selector::nodes(const TomlValue& where) {
  std::vector<std::int32_t> all;
  for (const TomlValue& item : listed_selections(where)) {
    const Group group = group_of(item, Kind::nodes);
    const std::vector<std::int32_t> nodes = nodes_of(group);
    if (std::none_of(nodes.begin(), nodes.end(), [&](Index node) { return is_used(node); })) {
      refuse_at(item.place, "no element uses the nodes of {}", group.name);
    }
    all.insert(all.end(), nodes.begin(), nodes.end());
    make_set(all);
  }
  return all;
}

std::vector<Face> Selector::faces(const TomlValue& where) {
  std::vector<Face> all;
  for (const TomlValue& item : listed_selections(where)) {
    Group group = group_of(item, Kind::faces);
    if (!group.face_flaw.empty()) refuse_at(item.place, "{} cannot carry this load: {}", group.name, group.face_flaw);
    if (group.faces.empty() && group.nodes.empty()) {
      refuse_at(item.place, "{} is a volume, and this load needs faces", group.name);
    }
    if (group.faces.empty()) group.faces = boundary_faces_among(group.nodes);
    if (group.faces.empty()) refuse_at(item.place, "{} holds no whole face on the boundary for this load", group.name);
    all.insert(all.end(), group.faces.begin(), group.faces.end());
    make_set(all);
  }
  return all;
}

std::vector<std::int32_t> Selector::elements(const TomlValue& where) {
  std::vector<std::int32_t> all;
  for (const TomlValue& item : listed_selections(where)) {
    const Group group = group_of(item, Kind::elements);
    if (group.elements.empty() && voxel_values_.empty()) refuse_at(item.place, "{} has no volume elements", group.name);
    all.insert(all.end(), group.elements.begin(), group.elements.end());
    make_set(all);
  }
  return all;
}

Selector::Kind Selector::kind_of(const TomlValue& where) {
  const auto kind_of_item = [&](const TomlValue& item) {
    const Group group = group_of(item, item.kind == TomlValue::Kind::table ? Kind::faces : Kind::nodes);
    if (!group.faces.empty() || !group.face_flaw.empty()) return Kind::faces;
    return group.nodes.empty() ? Kind::elements : Kind::nodes;
  };
  const std::span<const TomlValue> items = listed_selections(where);
  const Kind kind = kind_of_item(items.front());
  for (const TomlValue& item : items.subspan(1)) {
    if (kind_of_item(item) == kind) continue;
    refuse_at(item.place,
              "a force cannot be shared over a mixture of faces, nodes and volumes; give each its own load");
  }
  return kind;
}

}  // namespace fempinn::detail
