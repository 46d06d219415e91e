#include <fempinn/fem/mesh.hpp>

namespace fempinn {
namespace {

std::string name_within_part(const Mesh& mesh, std::int64_t id, Index position, Index Mesh::Part::*first) {
  std::string_view owner;
  for (const Mesh::Part& part : mesh.parts) {
    if (part.*first <= position) owner = part.name;
  }
  return owner.empty() ? std::to_string(id) : std::to_string(id) + " of " + std::string(owner);
}

}  // namespace

std::string Mesh::node_name(Index node) const {
  return name_within_part(*this, node_id(node), node, &Part::first_node);
}

std::string Mesh::element_name(Index element) const {
  return name_within_part(*this, element_id(element), element, &Part::first_element);
}

}  // namespace fempinn
