#include <fempinn/homogenize/nonlinear_cell.hpp>

#include <numeric>

#include <Eigen/Eigenvalues>

#include <fempinn/api/solver.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// The tangent at large deformation is a central difference with this step, of solves to this residual.
constexpr double green_strain_step = 1e-4, cell_residual = 1e-9;

/// `shear` is the factor from the last three values to the entries off the diagonal.
Eigen::Matrix3d tensor_from(const std::array<double, 6>& voigt, double shear) {
  Eigen::Matrix3d tensor;
  for (int k = 0; k < 3; ++k) {
    tensor(k, k) = voigt[k];
    tensor(k, (k + 1) % 3) = tensor((k + 1) % 3, k) = shear * voigt[3 + k];
  }
  return tensor;
}

std::array<double, 6> voigt_from(const Eigen::Matrix3d& tensor, double shear) {
  return {tensor(0, 0), tensor(1, 1), tensor(2, 2), tensor(0, 1) / shear, tensor(1, 2) / shear, tensor(0, 2) / shear};
}

}  // namespace

struct NonlinearCell::Worker {
  explicit Worker(Case problem)
      : solver(with_history(std::move(problem)), {.stop_requested = [this] {
                 return observer && observer->stop_requested && observer->stop_requested();
               }}) {}

  Case with_history(Case problem) const {
    problem.history = history;
    problem.settings.fields = {"displacement", "reaction"};
    return problem;
  }

  std::shared_ptr<LoadHistory> history = std::make_shared<LoadHistory>();
  const Observer* observer = nullptr;
  Solver solver;
};

NonlinearCell::NonlinearCell(const MeshCell& cell) : cell_(load_cell(cell, 0)) {}
NonlinearCell::~NonlinearCell() = default;

CellState NonlinearCell::virgin_state() const {
  CellState state;
  if (cell_.problem.material) return state;
  for (const std::vector<double>& jump : cell_.jumps) state.history.probes.push_back({jump});
  return state;
}

CellMaterial::Response NonlinearCell::respond(const CellMaterial::Strain& strain, CellState& state,
                                              const Observer& observer) {
  std::unique_ptr<Worker> worker;
  if (const std::lock_guard lock(mutex_); !idle_.empty()) {
    worker = std::move(idle_.back());
    idle_.pop_back();
  }
  if (!worker) worker = std::make_unique<Worker>(cell_.problem);
  worker->observer = &observer;
  const CellMaterial::Response response =
      cell_.problem.material ? at_large_deformation(*worker, strain, state) : at_small_strain(*worker, strain, state);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(worker));
  return response;
}

std::vector<double> NonlinearCell::prescribed(const CellMaterial::Strain& jumps) const {
  std::vector<double> values(cell_.problem.fixed.size());
  for (int load = 0; load < 6; ++load) {
    for (std::size_t dof = values.size() - 9; dof < values.size(); ++dof)
      values[dof] += jumps[load] * cell_.jumps[load][dof];
  }
  return values;
}

CellMaterial::Response NonlinearCell::at_small_strain(Worker& worker, const CellMaterial::Strain& strain,
                                                      CellState& state) const {
  *worker.history = std::move(state.history);
  worker.solver.solve({.prescribed = prescribed(strain)});
  state.history = std::move(*worker.history);
  const std::vector<LoadHistory::Probe>& probes = state.history.probes;
  CellMaterial::Response response{};
  for (int k = 0; k < 36; ++k) response.tangent[k] = probes[k % 6].stiffness[k / 6] / cell_.volume;
  for (int k = 0; k < 6; ++k) response.stress[k] = probes[k].work / cell_.volume;
  return response;
}

CellMaterial::Response NonlinearCell::at_large_deformation(Worker& worker, const CellMaterial::Strain& strain,
                                                           CellState& state) const {
  CellMaterial::Response response{second_piola(worker, strain, state)};
  for (int j = 0; j < 6; ++j) {
    for (const double side : {-green_strain_step, green_strain_step}) {
      CellMaterial::Strain near = strain;
      near[j] += side;
      CellState moved = state;
      const std::array<double, 6> stress = second_piola(worker, near, moved);
      for (int i = 0; i < 6; ++i) response.tangent[6 * i + j] += stress[i] / (2 * side);
    }
  }
  return response;
}

/// The mean deformation is the stretch U. The work on the jumps gives Biot's stress, which is (S U + U S) / 2.
std::array<double, 6> NonlinearCell::second_piola(Worker& worker, const CellMaterial::Strain& green,
                                                  CellState& state) const {
  const Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> principal(tensor_from(green, 0.5));
  if (!(principal.eigenvalues()[0] > -0.5))
    refuse("a Green strain has principal values above -0.5, but this has {:.4g}", principal.eigenvalues()[0]);
  const Eigen::Matrix3d& axes = principal.eigenvectors();
  const Eigen::Array3d twice = 2 * principal.eigenvalues().array(), stretches = (1 + twice).sqrt();
  const Eigen::Matrix3d elongation = axes * (twice / (1 + stretches)).matrix().asDiagonal() * axes.transpose();
  const Eigen::Matrix3d change = elongation - tensor_from(state.jumps, 0.5);
  state.jumps = voigt_from(elongation, 0.5);

  const std::vector<double>& nodes = cell_.problem.mesh.nodes;
  std::vector<double>& guess = state.history.unknowns;
  guess.resize(nodes.size());
  const auto rows = std::ssize(nodes) / 3;
  Eigen::Matrix3Xd::Map(guess.data(), 3, rows) +=
      change * (Eigen::Matrix3Xd::Map(nodes.data(), 3, rows).colwise() - Eigen::Vector3d::Map(nodes.data()));
  const SampleResult& result =
      worker.solver.solve({.prescribed = prescribed(state.jumps), .guess = guess}, cell_residual);
  std::ranges::copy(result.displacement, guess.begin());

  std::array<double, 6> biot{};
  for (int k = 0; k < 6; ++k)
    biot[k] = std::inner_product(cell_.jumps[k].end() - 9, cell_.jumps[k].end(), result.reaction.end() - 9, 0.0) /
              cell_.volume;
  const Eigen::Array33d in_axes = axes.transpose() * tensor_from(biot, 1) * axes, by_row = stretches.replicate(1, 3);
  return voigt_from(axes * (2 * in_axes / (by_row + by_row.transpose())).matrix() * axes.transpose(), 1);
}

}  // namespace fempinn::detail
