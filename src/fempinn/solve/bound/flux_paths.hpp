#pragma once

#include <fempinn/fem/body.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {

/// The counterpart of LoadPaths for a scalar. Each element conducts at least as well as a star of resistors from its
/// first node to its others, and each film as a resistor from each of its nodes to the ground. A tree of those carries
/// any sources to the ground, and its dissipation is at least f . inv(K) f.
class FluxPaths {
 public:
  /// `fixed` is [N, 3], and with the films it grounds every part.
  FluxPaths(const Body& body, std::span<const std::uint8_t> fixed, int threads);

  void route(std::span<const double> conductivities);
  /// Bounds the root of f . inv(K) f, for sources [N, 3] and any conductivities [E].
  double bound(std::span<const double> sources, std::span<const double> conductivities);

 private:
  static constexpr std::int32_t ground = -1;
  struct Link {
    std::int32_t parent = ground, element = ground;
  };

  /// A film with a reduced rule holds only the mean over its face, which a node follows through the element.
  struct LooseGrounding {
    double film, element_share;
    std::int32_t element = ground;
  };

  void add_loose_groundings(Face face, double film);
  double grounding(Index node, std::span<const double> conductivities) const;

  Body body_;
  int threads_;
  Incidence at_;
  std::vector<double> groundings_;     ///< By node: its resistance to the ground, which may be infinite.
  std::vector<float> flexibilities_;   ///< By element: the resistance of its star's rays, for a conductivity of one.
  std::vector<LooseGrounding> loose_;  ///< By node, or empty.
  std::vector<Link> links_;
  std::vector<std::int32_t> order_;  ///< The nodes, each after its parent.
  std::vector<double> values_;       ///< By node: its resistance along the tree, or the flow that it hands on.
  std::vector<std::pair<double, std::int32_t>> frontier_;
  bool is_measured_ = false;
};

}  // namespace fempinn::detail
