#include <fempinn/io/abaqus/assembly.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include <fempinn/io/abaqus/element_types.hpp>
#include <fempinn/io/model/element_rows.hpp>
#include <fempinn/mesh/mirrored.hpp>
#include <fempinn/mesh/slab.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_line_entries = 16;  ///< Both solvers' limit. A longer line is two run together.

/// A normal may follow a node's coordinates, and a solid has no use for it. Decimal commas make such a line too.
Fields node_fields(const DataLine& line) {
  Fields fields(line, 7, "a node's id, three coordinates and at most a normal");
  if (fields.size() <= 4) return fields;
  const double length = norm(fields.vector(4, "the normal"));
  if (fields.size() == 7 && std::abs(length - 1) < 0.01) return fields;
  for (std::size_t i = 1; i < 4; ++i) {
    if (fields.may_be_decimal_comma(i)) return {line, 4, "a node's id and three coordinates"};
  }
  return fields;
}

void translate_instance(const DataLine& line, std::span<double> nodes) {
  const Point shift = Fields(line, 3, "the three components of a translation").vector(0, "the translation");
  for (std::size_t i = 0; i < nodes.size(); ++i) nodes[i] += shift.values[i % 3];
}

/// Rotates the nodes right-handedly about the axis from a to b, by Rodrigues' formula.
void rotate_instance(const DataLine& line, std::span<double> nodes) {
  const Fields fields(line, 7, "two points on an axis and an angle");
  const Point a = fields.vector(0, "a point on the axis"), b = fields.vector(3, "a point on the axis");
  const double angle = fields.real(6, "the angle of rotation") * std::numbers::pi / 180;
  if (angle == 0) return;
  if (norm(b - a) == 0) refuse_at(line.place, "the two points on the axis of rotation are the same");
  const Point k = 1 / norm(b - a) * (b - a);
  const double cosine = std::cos(angle), sine = std::sin(angle);
  for (std::size_t i = 0; i < nodes.size(); i += 3) {
    const Point r = Point{nodes[i], nodes[i + 1], nodes[i + 2]} - a;
    const Point turned = a + cosine * r + sine * cross(k, r) + (1 - cosine) * dot(k, r) * k;
    std::copy_n(turned.values, 3, &nodes[i]);
  }
}

void place_instance(const Card& card, std::span<double> nodes) {
  std::span<const DataLine> lines = card.lines;
  // With no translation, the first line may have been left blank.
  if (!lines.empty() && Fields(lines.front()).size() != 7) {
    translate_instance(lines.front(), nodes);
    lines = lines.subspan(1);
  }
  if (lines.size() > 1) refuse_at(lines[1].place, "*INSTANCE takes one translation and then one rotation");
  if (!lines.empty()) rotate_instance(lines.front(), nodes);
}

void seal_ids(IdTable& ids, const Scope& scope, std::string_view keyword, std::string_view item) {
  const std::optional<std::int64_t> twice = ids.seal();
  if (!twice) return;
  Place last;
  for (const Card* card : scope.cards) {
    if (card->keyword != keyword) continue;
    for (const DataLine& line : card->lines) {
      if (parse_integer(Fields(line)[0]) == twice) last = line.place;
    }
  }
  refuse_at(last, "{} {} is defined twice", item, *twice);
}

bool has_repeated_ids(std::vector<std::int64_t> ids) {
  std::sort(ids.begin(), ids.end());
  return std::adjacent_find(ids.begin(), ids.end()) != ids.end();
}

}  // namespace

DeckAssembly::DeckAssembly(const Outline& outline, const Place& file)
    : outline_(outline), numberings_(outline.scopes.size()), is_plane_(is_plane_deck(outline)) {
  for (std::size_t i = 0; i < numberings_.size(); ++i) {
    const Scope& scope = outline.scopes[i];
    if (scope.instance && !instances_.emplace(label_key(scope.instance->value("NAME")), &scope).second) {
      refuse_at(scope.instance->place, "*INSTANCE {} is defined twice", excerpt(scope.name));
    }
    mesh.parts.push_back({scope.name, mesh.node_count(), mesh.element_count()});
    add_scope(scope, numberings_[i]);
  }
  if (mesh.elements.empty())
    refuse_at(file, "the deck has no solid elements (*ELEMENT, TYPE=C3D8, C3D10 and the like)");
  if (instances_.empty() || (!has_repeated_ids(mesh.node_ids) && !has_repeated_ids(mesh.element_ids))) {
    mesh.parts.clear();
  }
  if (is_plane_) extrude(file);
  reordered_ = reorder_mirrored(mesh, notes);
}

/// A line that marks an edge becomes the face over it.
void DeckAssembly::extrude(const Place& file) {
  const auto count = static_cast<std::int32_t>(mesh.node_count());
  try {
    mesh = slab_mesh(mesh);
  } catch (const Error& error) {
    refuse_at(file, "{}", error.what());
  }
  for (Marker& marker : markers) {
    marker.is_face = marker.nodes.size() > 1;
    if (marker.is_face)
      marker.nodes = {marker.nodes[0], marker.nodes.back(), marker.nodes.back() + count, marker.nodes[0] + count};
  }
}

Point placed(const Scope& scope, Point point) {
  if (scope.instance) place_instance(*scope.instance, point.values);
  return point;
}

bool is_plane_deck(const Outline& outline) {
  bool has_plane_elements = false;
  for (const Scope& scope : outline.scopes) {
    for (const Card* card : scope.cards) {
      if (card->keyword != "ELEMENT") continue;
      const std::string type = label_key(card->value("TYPE"));
      if (is_solid(type)) return false;
      has_plane_elements |= plane_nodes(type) > 0;
    }
  }
  return has_plane_elements;
}

Face DeckAssembly::face(std::int32_t element, int side, const Place& named_at) const {
  if (is_plane_ && side >= cell_of(mesh, element).vertex_count() / 2) {
    refuse_at(named_at, "element {} has no edge {}", mesh.element_name(element), side + 1);
  }
  const Face listed = element_sides * element + side + (is_plane_ ? 2 : 0);
  if (!has_face(mesh, listed)) {
    const Cell& cell = cell_of(mesh, element);
    refuse_at(named_at, "element {} is a {}, which has the faces 1 to {}, but no face {}", mesh.element_name(element),
              cell.name(), cell.facets().size(), side + 1);
  }
  return std::binary_search(reordered_.begin(), reordered_.end(), element) ? reordered_face(listed) : listed;
}

void DeckAssembly::add_scope(const Scope& scope, Numbering& numbering) {
  auto& [node_ids, element_ids] = numbering.ids;
  numbering.defined.resize(scope.cards.size());
  const std::size_t first = mesh.nodes.size();
  for (std::size_t i = 0; i < scope.cards.size(); ++i) {
    if (scope.cards[i]->keyword == "NODE") add_nodes(*scope.cards[i], node_ids, numbering.defined[i]);
  }
  seal_ids(node_ids, scope, "NODE", "node");
  if (scope.instance) place_instance(*scope.instance, std::span(mesh.nodes).subspan(first));
  for (std::size_t i = 0; i < scope.cards.size(); ++i) {
    if (scope.cards[i]->keyword == "ELEMENT") add_elements(scope, *scope.cards[i], element_ids, numbering.defined[i]);
  }
  seal_ids(element_ids, scope, "ELEMENT", "element");
}

void DeckAssembly::add_nodes(const Card& card, IdTable& ids, std::vector<std::int32_t>& defined) {
  if (mesh.node_count() + std::ssize(card.lines) > limits::mesh_items) {
    refuse_at(card.place, "the deck has more than {} nodes", limits::mesh_items);
  }
  for (const DataLine& line : card.lines) {
    const Fields fields = node_fields(line);
    if (fields.size() == 0) continue;
    defined.push_back(static_cast<std::int32_t>(mesh.node_count()));
    mesh.node_ids.push_back(fields.integer(0, "the node's id"));
    ids.add(mesh.node_ids.back(), defined.back());
    for (const double coordinate : fields.vector(1, "a coordinate").values) mesh.nodes.push_back(coordinate);
  }
}

void DeckAssembly::add_elements(const Scope& scope, const Card& card, IdTable& ids,
                                std::vector<std::int32_t>& defined) {
  if (mesh.element_count() + std::ssize(markers) + std::ssize(card.lines) > limits::mesh_items) {
    refuse_at(card.place, "the deck has more than {} elements", limits::mesh_items);
  }
  const std::string type = label_key(card.required("TYPE"));
  const Cell* cell = cell_of_type(type);
  const std::size_t own_nodes = cell ? cell->node_count() : is_plane_ ? plane_nodes(type) : 0;
  const std::size_t node_count = own_nodes > 0 ? own_nodes : skin_nodes(type);  // 0: as many as are on the line.

  std::vector<std::int32_t> nodes;
  for (auto line = card.lines.begin(); line != card.lines.end(); ++line) {
    Fields fields(*line);
    if (fields.size() == 0) continue;
    const Place place = line->place;
    const std::int64_t id = fields.integer(0, "the element's id");
    const auto take_nodes = [&](std::size_t from) {
      for (std::size_t i = from; i < fields.size(); ++i) {
        if (node_count > 0 && nodes.size() == node_count && fields.size() <= most_line_entries) {
          if (std::exchange(has_spare_entries_, true)) break;
          notes.push_back(
              fmt::format("{}: a {} has {} nodes, so the entries after them are passed over, as in CalculiX",
                          fields.place().text(), type, node_count));
          break;
        }
        Reference node = reference(scope, fields[i]);
        if (!node.scope) node = {&scope, fields.integer(i, "a node of the element")};
        const std::optional<std::int32_t> number = this->ids(Item::node, *node.scope).find(node.id);
        if (!number) refuse_at(fields.place(), "element {} has node {}, which no *NODE defines", id, node.id);
        nodes.push_back(*number);
      }
    };
    nodes.clear();
    take_nodes(1);
    while (nodes.size() < node_count && line + 1 != card.lines.end() &&
           nodes.size() + Fields(line[1]).size() <= node_count) {
      fields = Fields(*++line);
      take_nodes(0);
    }
    if (node_count > 0 && nodes.size() != node_count) {
      refuse_at(place, "element {} has {} nodes, but a {} has {}", id, nodes.size(), type, node_count);
    }

    if (own_nodes > 0) {
      defined.push_back(static_cast<std::int32_t>(mesh.element_count()));
      append_element(mesh, nodes);
      mesh.element_ids.push_back(id);
    } else {
      defined.push_back(~static_cast<std::int32_t>(markers.size()));
      markers.push_back({id, nodes, node_count > 0, nodes.size() > 2 && !is_line(type)});
    }
    ids.add(id, defined.back());
  }
  if (own_nodes == 0 || defined.empty()) return;
  std::vector<std::int32_t>& of_type = solids_by_type[type];
  of_type.insert(of_type.end(), defined.begin(), defined.end());
}

const Scope* DeckAssembly::instance(const std::string& key) const {
  const auto found = instances_.find(key);
  return found == instances_.end() ? nullptr : found->second;
}

DeckAssembly::Reference DeckAssembly::reference(const Scope& scope, std::string_view text) const {
  // A label begins with a letter, and "1e3" or "2D1" is a label to anyone who uses it.
  if (text.find_first_not_of("+-.0123456789") == std::string_view::npos) {
    if (const std::optional<std::int64_t> id = parse_integer(text)) return {&scope, *id};
  }
  const std::string key = within_assembly(label_key(text));
  const std::size_t dot = key.rfind('.');
  if (scope.instance || dot == std::string::npos) return {};
  const std::optional<std::int64_t> id = parse_integer(std::string_view(key).substr(dot + 1));
  return id ? Reference{instance(key.substr(0, dot)), *id} : Reference{};
}

std::string DeckAssembly::within_assembly(const std::string& key) const {
  const std::string& name = outline_.assembly;
  const bool has_prefix = !name.empty() && key.starts_with(name + '.') && !instance(name);
  return has_prefix ? key.substr(name.size() + 1) : key;
}

}  // namespace fempinn::detail
