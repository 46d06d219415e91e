#pragma once

#include <optional>
#include <span>
#include <vector>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/tape.hpp>

namespace fempinn::detail {

/// The loop that computes one node, and the nodes that its inputs read.
struct FusedChain {
  Loop loop;
  std::vector<int> leaves;
};

/// Whether a node shares the memory of its last input, as a reshape does.
bool is_alias(const Node& node);
/// Whether an alias only adds or drops axes of extent 1, so that a loop can see through it.
bool keeps_axes(const Node& alias, const Node& source);

/// Inlines everything between `root` and the nearest stored nodes. Gives nothing if that is too much for one Loop.
std::optional<FusedChain> build_loop(std::span<const Node> nodes, const std::vector<bool>& stored, int root);

}  // namespace fempinn::detail
