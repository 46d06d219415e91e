// Meshes for the tests of the elements, and a way to evaluate one expression.
#pragma once

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include <support/values.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::test {

using detail::Point;

template <class Map>
Mesh mapped(Mesh mesh, const Map& map) {
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const Point moved = map(detail::position(mesh, node));
    std::copy_n(moved.values, 3, &mesh.nodes[3 * node]);
  }
  return mesh;
}

inline Mesh unit_cubes(Index nx, Index ny, Index nz) {
  return block_mesh({nx, ny, nz}, {static_cast<double>(nx), static_cast<double>(ny), static_cast<double>(nz)});
}

inline Mesh jittered(Mesh mesh, Random& random, double reach = 0.2) {
  for (double& x : mesh.nodes) x += random.uniform(-reach, reach);
  return mesh;
}

/// Without the elements whose centre passes the test. Their nodes stay.
template <class Test>
Mesh carved(Mesh mesh, const Test& removes) {
  std::vector<std::int32_t> kept;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const auto corners = mesh.elements.begin() + 8 * element;
    if (!removes(detail::element_shape(mesh, element)[0])) kept.insert(kept.end(), corners, corners + 8);
  }
  mesh.elements = kept;
  return mesh;
}

inline Mesh beside(Mesh mesh, const Mesh& other) {
  for (const std::int32_t node : other.elements) mesh.elements.push_back(node + static_cast<int>(mesh.node_count()));
  mesh.nodes.insert(mesh.nodes.end(), other.nodes.begin(), other.nodes.end());
  return mesh;
}

inline std::vector<int> shuffled(Index count, Random& random) {
  std::vector<int> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (Index k = count - 1; k > 0; --k) std::swap(order[k], order[random.below(k + 1)]);
  return order;
}

/// The same solid, with nodes and elements numbered at random and each element's corners rotated.
inline Mesh scrambled(const Mesh& mesh, Random& random) {
  constexpr int turns[2][8] = {{1, 2, 3, 0, 5, 6, 7, 4}, {3, 2, 6, 7, 0, 1, 5, 4}};
  const std::vector<int> new_node = shuffled(mesh.node_count(), random);
  Mesh result{mesh.nodes};
  for (Index node = 0; node < mesh.node_count(); ++node) {
    std::copy_n(&mesh.nodes[3 * node], 3, &result.nodes[3 * new_node[node]]);
  }
  for (const Index element : shuffled(mesh.element_count(), random)) {
    std::array<int, 8> corners{0, 1, 2, 3, 4, 5, 6, 7};
    for (int count = 0; count < 9; ++count) {
      const int* turn = turns[random.below(2)];
      for (int& corner : corners) corner = turn[corner];
    }
    for (const int corner : corners) result.elements.push_back(new_node[mesh.elements[8 * element + corner]]);
  }
  return result;
}

inline Values repeated(const Values& row, Index count) {
  Values values;
  for (Index k = 0; k < count; ++k) values.insert(values.end(), row.begin(), row.end());
  return values;
}

inline double largest_gap(const Values& a, const Values& b) {
  double gap = a.size() == b.size() ? 0 : INFINITY;
  for (std::size_t k = 0; k < a.size() && k < b.size(); ++k) {
    gap = std::isnan(a[k] - b[k]) ? INFINITY : std::max(gap, std::abs(a[k] - b[k]));
  }
  return gap;
}

inline double largest(const Values& a) { return largest_gap(a, Values(a.size())); }

/// Records expressions of fixed values on one engine, runs them once, and gives their results.
class Evaluation {
 public:
  explicit Evaluation(DType dtype = DType::float64, int threads = 1)
      : engine(detail::cpu_backend({.threads = threads, .checking = true})), dtype_(dtype) {}

  Engine engine;

  /// Only inside `run`.
  Tensor input(const Shape& shape, const Values& values) {
    const Variable variable = engine.variable("input", Role::data, shape, dtype_);
    variable.write(values);
    return tape_->read(variable);
  }

  std::vector<Values> run(FunctionRef<std::vector<Tensor>(Tape&)> expressions) {
    std::vector<Variable> outputs;
    engine.run(engine.record("test", [&](Tape& tape) {
      tape_ = &tape;
      for (const Tensor& value : expressions(tape)) {
        tape.assign(outputs.emplace_back(engine.variable("output", Role::data, value.shape(), dtype_)), value);
      }
    }));
    std::vector<Values> results(outputs.size());
    std::transform(outputs.begin(), outputs.end(), results.begin(), [](const Variable& x) { return x.values(); });
    return results;
  }

 private:
  DType dtype_;
  Tape* tape_ = nullptr;
};

}  // namespace fempinn::test
