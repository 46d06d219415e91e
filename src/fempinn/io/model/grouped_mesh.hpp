#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// What the names of groups call each dimension.
inline constexpr const char* dimension_names[] = {"point", "curve", "surface", "volume"};

/// All that a file calls by one name. Each list is sorted and has no repeats.
struct Group {
  std::string name;
  std::vector<std::string> aliases;  ///< Shorter names, which other groups may share: a number, or a set of a part.

  std::vector<std::int32_t> nodes;  ///< The nodes of node sets, points, lines and surface elements.
  std::vector<Face> faces;
  std::vector<std::int32_t> elements;

  // A fault in a group that is never used does no harm, so it waits here.
  std::string flaw;       ///< Why the group cannot be used.
  std::string face_flaw;  ///< Why it cannot carry a surface load.
};

struct GroupedMesh {
  Mesh mesh;
  std::vector<Group> groups;
  std::vector<std::string> sources;  ///< The files that it was read from.
  std::vector<std::string> notes;
  bool is_slab = false;              ///< Whether the file is two-dimensional, and the mesh its `slab_mesh`.
  std::vector<double> voxel_values;  ///< [E], if the mesh is of an image.
};

/// Adds all the nodes of a face to a list, with those on its edges.
inline void append_face_nodes(const Mesh& mesh, Face face, std::vector<std::int32_t>& nodes) {
  const auto of_element = mesh.nodes_of(face / element_sides);
  for (const int node : facet_of(mesh, face).nodes) nodes.push_back(of_element[node]);
}

/// Sorts, and removes repeats. Returns whether there were any.
inline bool make_set(std::vector<std::int32_t>& members) {
  if (!std::is_sorted(members.begin(), members.end())) std::sort(members.begin(), members.end());
  const std::size_t before = members.size();
  members.erase(std::unique(members.begin(), members.end()), members.end());
  return members.size() < before;
}

}  // namespace fempinn::detail
