#include <fempinn/solve/bound/softest_mode.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/core/thread_pool.hpp>
#include <fempinn/linalg/condensation.hpp>

namespace fempinn::detail {
namespace {

/// Six degrees of freedom that stop every rigid motion, as far apart as the element allows: all of the first node, two
/// of the farthest, and one of the node that is farthest from the line through both.
std::array<int, 6> determinate_supports(const ElementNodes& nodes) {
  const auto farthest = [&](const auto& arm) {
    int best = 1;
    for (int node = 2; node < nodes.cell().vertex_count(); ++node) {
      if (dot(arm(node), arm(node)) > dot(arm(best), arm(best))) best = node;
    }
    const Point vector = arm(best);
    const auto axis = std::ranges::max_element(vector.values, {}, [](double value) { return std::abs(value); });
    return std::pair(best, static_cast<int>(axis - vector.values));
  };
  const auto [second, along] = farthest([&](int node) { return nodes.offset(node); });
  const Point line = nodes.offset(second);
  const auto [third, across] = farthest([&](int node) { return cross(line, nodes.offset(node)); });
  return {0, 1, 2, 3 * second + (along + 1) % 3, 3 * second + (along + 2) % 3, 3 * third + across};
}

}  // namespace

double least_eigenvalue_bound(const FaceMass& mass, int size) {
  for (double shift = mass[0][0] / 2; shift > 1e-15 * mass[0][0]; shift /= 2) {
    FaceMass shifted = mass;
    for (int k = 0; k < size; ++k) shifted[k][k] -= shift;
    if (condense(shifted[0].data(), most_facet_nodes, 0, size)) return shift;
  }
  return 0;
}

/// Holding six degrees of freedom can only lower the least eigenvalue, and leaves a regular matrix. A scalar is held at
/// its first node, so the bound is on the energy over the sum of the squared differences from that node.
double SoftestMode::lower_bound(const ElementMatrices& stiffness, const ElementNodes& nodes) {
  const int width = stiffness.width();
  const std::array<int, 6> held = width == 1 ? std::array<int, 6>{} : determinate_supports(nodes);
  std::array<int, 3 * most_cell_nodes> rows{}, columns{};
  int size = 0;
  double diagonal = 0;
  for (int dof = 0; dof < 3 * stiffness.node_count(); dof += 3 / width) {
    if (std::ranges::count(held, dof) > 0) continue;
    diagonal += stiffness(dof, dof);
    rows[size] = static_cast<int>(stiffness.row(dof / 3) - stiffness.row(0)) + 3 * (dof % 3);
    columns[size++] = width * width * (dof / 3) + dof % 3;
  }
  diagonal /= size;

  const int stride = round_up(size, 4);
  for (; share_ > 1e-15; share_ /= 4) {
    factor_.assign(size * stride, 0);
    for (int i = 0; i < size; ++i) {
      for (int j = 0; j <= i; ++j) factor_[i * stride + j] = stiffness.row(0)[rows[i] + columns[j]];
      factor_[i * stride + i] -= share_ * diagonal;
    }
    if (condense(factor_.data(), stride, 0, size)) return share_ * diagonal;
  }
  *this = {};
  return 0;
}

void measure_flexibilities(const Body& body, int threads, std::span<float> flexibilities) {
  ThreadPool(threads).for_ranges(body.element_count(), 256, [&](Index begin, Index end) {
    ElementMatrices matrices(body);
    SoftestMode softest;
    for (Index element = begin; element < end; ++element) {
      flexibilities[element] =
          matrices.load(element)
              ? static_cast<float>((1 + 1e-6) / softest.lower_bound(matrices, ElementNodes(body.mesh(), element)))
              : flexibilities[element - 1];
    }
  });
}

}  // namespace fempinn::detail
