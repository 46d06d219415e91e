#include "problems.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/fem/element_matrices.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>

namespace fempinn::test {

void Part::hold(int axis, double at, const std::string& axes) {
  for (Index node = 0; node < mesh.node_count(); ++node) {
    if (std::abs(mesh.nodes[3 * node + axis] - at) > 1e-12) continue;
    for (const char name : axes) fixed[3 * node + (name - 'x')] = 1;
  }
}

void Part::jitter(double reach, Random& random) {
  for (double& coordinate : mesh.nodes) coordinate += random.uniform(-reach, reach);
}

void Part::add_block(const std::array<Index, 3>& cells, const std::array<double, 3>& size,
                     const std::array<double, 3>& origin) {
  const Mesh block = block_mesh(cells, size);
  const Index before = mesh.node_count();
  std::vector<std::int32_t> numbers;
  for (Index node = 0; node < block.node_count(); ++node) {
    const double* local = &block.nodes[3 * node];
    const std::array<double, 3> point{local[0] + origin[0], local[1] + origin[1], local[2] + origin[2]};
    Index same = 0;
    while (same < before && !std::equal(point.begin(), point.end(), &mesh.nodes[3 * same])) ++same;
    numbers.push_back(static_cast<std::int32_t>(same < before ? same : mesh.node_count()));
    if (same == before) mesh.nodes.insert(mesh.nodes.end(), point.begin(), point.end());
  }
  for (const std::int32_t node : block.elements) mesh.elements.push_back(numbers[node]);
  fixed.resize(mesh.nodes.size(), 0);
}

void Part::shuffle_nodes(Random& random) {
  std::vector<std::int32_t> numbers(mesh.node_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  for (Index k = mesh.node_count() - 1; k > 0; --k) std::swap(numbers[k], numbers[random.below(k + 1)]);
  const Part before = *this;
  for (std::size_t k = 0; k < fixed.size(); ++k) {
    mesh.nodes[3 * numbers[k / 3] + k % 3] = before.mesh.nodes[k];
    fixed[3 * numbers[k / 3] + k % 3] = before.fixed[k];
  }
  for (std::int32_t& node : mesh.elements) node = numbers[node];
}

Part cantilever(const std::array<Index, 3>& cells, const std::array<double, 3>& size) {
  Part part;
  part.add_block(cells, size, {});
  part.hold(0, 0);
  return part;
}

Values random_moduli(const Part& part, double contrast, Random& random) {
  Values young = random_values(part.mesh.element_count(), random);
  for (double& value : young) value = std::pow(contrast, value / 2);
  return young;
}

Values difference(Values a, const Values& b) {
  for (std::size_t k = 0; k < a.size(); ++k) a[k] -= b[k];
  return a;
}

static std::vector<std::uint8_t> free_unknowns(const Part& part) {
  const detail::Elimination dofs(part.mesh, part.fixed);
  return {dofs.free().begin(), dofs.free().end()};
}

ExactSolver::ExactSolver(const Part& part, const Values& young)
    : free_(free_unknowns(part)), rows_(free_.size()), factor_(free_.size()) {
  Engine unused(detail::cpu_backend({.threads = 1}));
  const Body body(unused, part.mesh, part.rule, {&part.poisson, 1});
  for (Index element = 0; element < part.mesh.element_count(); ++element) {
    detail::ElementMatrices matrix(body);
    matrix.load(element);
    const auto unknown = [&](int k) { return 3 * part.mesh.nodes_of(element)[k / 3] + k % 3; };
    for (int i = 0; i < 3 * matrix.node_count(); ++i) {
      for (int j = 0; j < 3 * matrix.node_count(); ++j)
        rows_[unknown(i)].emplace_back(unknown(j), young[element] * matrix(i, j));
    }
  }
  for (Index i = 0; i < std::ssize(free_); ++i) {
    Index first = i;
    for (const auto& entry : rows_[i]) first = std::min(first, entry.first);
    firsts_.push_back(first);
    factor_[i].assign(i + 1 - first, 0);
    double* row = factor_[i].data();
    for (const auto& [j, value] : rows_[i]) {
      if (j <= i && free_[i] != 0 && free_[j] != 0) row[j - first] += value;
    }
    if (free_[i] == 0) row[i - first] = 1;
    for (Index j = first; j <= i; ++j) {
      const double* other = factor_[j].data();
      const Index start = firsts_[j];
      double value = row[j - first];
      for (Index k = std::max(first, start); k < j; ++k) value -= row[k - first] * other[k - start];
      row[j - first] = j < i ? value / other[j - start] : std::sqrt(value);
    }
  }
}

Values ExactSolver::solve(const Values& forces, const Values& prescribed) const {
  const Index size = std::ssize(free_);
  Values held(size, 0);
  for (Index i = 0; i < std::ssize(prescribed); ++i) held[i] = free_[i] != 0 ? 0 : prescribed[i];
  Values u = difference(forces, product(held));
  for (Index i = 0; i < size; ++i) {
    if (free_[i] == 0) u[i] = held[i];
    const double* row = factor_[i].data();
    for (Index j = firsts_[i]; j < i; ++j) u[i] -= *row++ * u[j];
    u[i] /= *row;
  }
  for (Index i = size - 1; i >= 0; --i) {
    u[i] /= factor_[i].back();
    const double* row = factor_[i].data();
    for (Index j = firsts_[i]; j < i; ++j) u[j] -= *row++ * u[i];
  }
  return u;
}

Values ExactSolver::product(const Values& u) const {
  Values result(u.size(), 0);
  for (std::size_t i = 0; i < u.size(); ++i) {
    for (const auto& [j, value] : rows_[i]) result[i] += value * u[j];
  }
  return result;
}

double ExactSolver::error(const Values& u, const Values& exact) const {
  const Values error = difference(u, exact);
  return std::sqrt(dot(error, product(error)) / dot(exact, product(exact)));
}

namespace {

detail::ReferenceOptions on_threads(detail::ReferenceOptions options, int threads) {
  options.threads = threads;
  return options;
}

}  // namespace

Rig::Rig(Part given, const Values& reference_young, detail::ReferenceOptions options, Index batch, int threads)
    : part(std::move(given)),
      engine(detail::cpu_backend({.threads = threads, .checking = true})),
      reference(Body(engine, part.mesh, part.rule, {&part.poisson, 1}), part.fixed, on_threads(options, threads)),
      solver(reference, batch),
      application(engine.record("application", [&](Tape& tape) {
        tape.assign(solver.samples().displacement, reference(tape.read(solver.samples().forces)));
      })) {
  engine.bind();
  reference.factorise(reference_young);
}

Values Rig::apply(const Values& forces) {
  solver.samples().forces.write(forces);
  engine.run(application);
  return displacement();
}

void Rig::load(Index slot, const Values& young, const Values& forces, const Values& prescribed,
               const Values& start) const {
  const auto size = std::ssize(part.fixed);
  const auto or_zeros = [&](const Values& values) { return values.empty() ? Values(size, 0) : values; };
  solver.samples().young.write(young, slot * std::ssize(young));
  solver.samples().forces.write(or_zeros(forces), slot * size);
  solver.samples().prescribed.write(or_zeros(prescribed), slot * size);
  solver.samples().displacement.write(or_zeros(start), slot * size);
}

Values Rig::displacement(Index slot) const {
  Values u(part.fixed.size());
  solver.samples().displacement.read(u, slot * std::ssize(u));
  return u;
}

}  // namespace fempinn::test
