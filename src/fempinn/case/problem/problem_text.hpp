#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/case/image.hpp>
#include <fempinn/mesh/mesh.hpp>

namespace fempinn {

/// A problem that a program gives in the place of a problem file.
struct ProblemText {
  std::string text;  ///< What that file would hold. It names no `mesh` if one is given here.
  std::optional<Mesh> mesh;
  /// Groups of that mesh, by their rows from 0. The outer faces among a set of nodes can take a load.
  std::map<std::string, std::vector<std::int32_t>> node_sets, element_sets;
  bool is_slab = false;  ///< Whether `slab_mesh` made the mesh. The sets then need only the plane's own nodes.
  /// The names of the `node_sets` that stand for their outer faces, so that a total load is shared by area.
  std::vector<std::string> surfaces;
  std::vector<Image> images;  ///< In the place of a mesh. Each is a sample, and an [image] table then names no file.
};

}  // namespace fempinn
