#include <fempinn/mesh/mesh.hpp>

#include <fmt/core.h>

#include <algorithm>

namespace fempinn {
namespace {

std::string unambiguous_name(const Mesh& mesh, const std::vector<std::int64_t>& ids, std::int64_t id, Index position,
                             Index Mesh::Part::*first) {
  std::string_view owner;
  for (const Mesh::Part& part : mesh.parts) {
    if (part.*first <= position) owner = part.name;
  }
  if (!owner.empty()) return fmt::format("{} of {}", id, owner);
  // A case file keeps the ids of a deck, but not its instances.
  const bool is_repeated = mesh.parts.empty() && std::count(ids.begin(), ids.end(), id) > 1;
  return is_repeated ? fmt::format("{} (row {}, from 0)", id, position) : std::to_string(id);
}

}  // namespace

std::string Mesh::node_name(Index node) const {
  return unambiguous_name(*this, node_ids, node_id(node), node, &Part::first_node);
}

std::string Mesh::element_name(Index element) const {
  return unambiguous_name(*this, element_ids, element_id(element), element, &Part::first_element);
}

}  // namespace fempinn
