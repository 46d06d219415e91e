#pragma once

#include <memory>
#include <vector>

#include <fempinn/autodiff/loop_builder.hpp>
#include <fempinn/autodiff/tape.hpp>

namespace fempinn::detail {

/// A node whose value gets memory.
struct StoredNode {
  int node;
  std::unique_ptr<FusedChain> chain;  ///< Null for a variable, an alias, or an operation with a kernel of its own.
};

/// Drops what no assignment depends on, and chooses which of the other nodes are stored; the rest are computed inside
/// the loops that read them. The result is in an order that can be run.
std::vector<StoredNode> fuse(const Recording& recording, bool enabled);

}  // namespace fempinn::detail
