#include <fempinn/homogenize/mesh_cell.hpp>

#include <cmath>

#include <fempinn/api/commands.hpp>
#include <fempinn/api/results.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/unit_tensor.hpp>
#include <fempinn/linalg/condensation.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/voxel/tensor_figures.hpp>

namespace fempinn::detail {
namespace {

/// The unit strains are scaled by this factor, since `solve` would otherwise warn that they are not small.
constexpr double small_strain = 0x1p-20;

class MeshHomogenizer {
 public:
  MeshHomogenizer(const MeshCell& cell, Index sample)
      : cell_(cell),
        loaded_(load_cell(cell, sample)),
        problem_(cell.problem),
        is_scalar_(problem_.unknown == Unknown::scalar),
        size_(is_scalar_ ? 3 : 6),
        young_(problem_.mesh.element_count()),
        volumes_(element_volumes(problem_.mesh)) {
    if (problem_.material || is_incremental(problem_))
      refuse("{}: a law that is not linear has no one tensor; give homogenize a path of mean --strains", problem_.name);
    problem_.young.read(sample, young_);
    for (double& volume : volumes_) volume /= loaded_.volume;
  }

  /// A mean stress differs from the exact one by the work of a uniform strain on the error. That is at most the root of
  /// Voigt's modulus times the error's norm.
  EffectiveTensor run(double tolerance, const Observer& observer) const {
    Results results;
    Case loads = loaded_.problem;
    loads.settings.tolerance = std::min(1e-8, 1e-3 * tolerance);
    loads.settings.fields = {"element_stress", "element_energy"};
    loads.prescribed = {size_, std::ssize(loads.fixed), [&](Index load, std::span<double> values) {
                          std::ranges::transform(loaded_.jumps[load], values.begin(),
                                                 [](double jump) { return small_strain * jump; });
                        }};
    const SolveReport report = solve(loads, results, observer);
    for (OwnedSample& result : results.samples) {
      for (double& stress : result.element_stress) stress /= small_strain;
      for (double& energy : result.element_energy) energy /= small_strain * small_strain;
    }
    EffectiveTensor tensor{.size = size_, .iterations = size_ * report.iterations, .phases = phases(results)};
    std::vector<double> voigt(size_), errors, means(Index{size_} * size_);
    for (int j = 0; j < size_; ++j) {
      double energy = 0;
      for (Index element = 0; element < std::ssize(young_); ++element) {
        voigt[j] += volumes_[element] * young_[element] *
                    tensor_of(body_law_of(problem_), element)[tensor_place(slot(j), slot(j))];
        energy += 2 * results.samples[j].element_energy[element] / loaded_.volume;
        for (int i = 0; i < size_; ++i)
          means[size_ * j + i] += volumes_[element] * results.samples[j].element_stress[6 * element + slot(i)];
      }
      errors.push_back(results.samples[j].error_bound.value_or(INFINITY) * std::sqrt(std::max(energy, 0.0)) +
                       1e-14 * std::sqrt(voigt[j]));
    }
    for (int k = 0; k < size_ * size_; ++k)
      tensor.value.push_back((means[k] + means[k % size_ * size_ + k / size_]) / 2);
    tensor.lower = tensor.upper = tensor.value;
    for (int k = 0; k < size_ * size_; ++k) {
      const int i = k / size_, j = k % size_;
      const double doubt = (std::sqrt(voigt[i]) * errors[j] + std::sqrt(voigt[j]) * errors[i]) / 2;
      tensor.lower[size_ * i + i] -= doubt;
      tensor.upper[size_ * i + i] += doubt;
    }
    double softest = INFINITY;
    for (const double young : young_) softest = young > 0 ? std::min(softest, young) : softest;
    add_figures(tensor, gap_floor(softest, std::ranges::max(young_), tolerance));
    return tensor;
  }

 private:
  int slot(int k) const { return is_scalar_ ? gradient_slots[k] : k; }

  std::vector<EffectiveTensor::Phase> phases(const Results& results) const {
    constexpr int stride = 8;
    const std::vector<double> zeros(Index{size_} * size_);
    std::vector<EffectiveTensor::Phase> found(cell_.phase_count, {0, zeros, zeros});
    for (Index element = 0; element < std::ssize(cell_.phases); ++element)
      found[cell_.phases[element]].fraction += volumes_[element];
    for (Index element = 0; element < std::ssize(cell_.phases); ++element) {
      if (young_[element] == 0) continue;
      EffectiveTensor::Phase& phase = found[cell_.phases[element]];
      const UnitTensor law = tensor_of(body_law_of(problem_), element);
      std::array<double, 6 * stride> lower{};
      for (int k = 0; k < size_ * size_; ++k)
        lower[k / size_ * stride + k % size_] = young_[element] * law[tensor_place(slot(k / size_), slot(k % size_))];
      condense(lower.data(), stride, 0, size_);
      for (int j = 0; j < size_; ++j) {
        std::array<double, 6> own{};
        for (int i = 0; i < size_; ++i)
          own[i] = volumes_[element] / phase.fraction * results.samples[j].element_stress[6 * element + slot(i)];
        for (int i = 0; i < size_; ++i) phase.stress[size_ * j + i] += own[i];
        solve_condensed(lower.data(), stride, size_, own.data());
        for (int i = 0; i < size_; ++i) phase.strain[size_ * j + i] += own[i];
      }
    }
    return found;
  }

  const MeshCell& cell_;
  LoadedCell loaded_;
  const Case& problem_;
  bool is_scalar_;
  int size_;
  std::vector<double> young_, volumes_;  ///< The volumes are shares of the cell's.
};

}  // namespace

void leave_out_loose_voxels(MeshCell& cell, const Observer& observer) {
  Case& problem = cell.problem;
  if (!cell.image_box) return;
  std::vector<double> young(problem.mesh.element_count());
  problem.young.read(0, young);
  const std::vector<Index> loose = loose_voxels(problem.mesh, young, *cell.image_box);
  if (loose.empty()) return;
  for (const Index element : loose) young[element] = 0;
  if (std::ranges::max(young) == 0)
    refuse("{}: no voxels that share faces run on from one cell to the next, so nothing carries a load", problem.name);
  observer.warn(fmt::format("{}: left out {} in pieces that float, or hang by edges and corners", problem.name,
                            counted(std::ssize(loose), "voxel")));
  problem.young = SampleField(std::move(young));
}

LoadedCell load_cell(const MeshCell& cell, Index sample) {
  const Case& own = cell.problem;
  const Mesh& mesh = own.mesh;
  const bool is_scalar = own.unknown == Unknown::scalar;
  if (!own.young) refuse("{} has no material", own.name);
  if (own.plane == Plane::stress && !is_scalar)
    refuse("{}: a cell repeats along z too, so a two-dimensional one needs plane = \"strain\"", own.name);
  std::vector<double> young(mesh.element_count());
  own.young.read(sample, young);
  LoadedCell loaded{{.name = own.name,
                     .mesh = mesh,
                     .young = SampleField(young),
                     .poisson = own.poisson,
                     .settings = own.settings,
                     .unknown = own.unknown,
                     .laws = own.laws,
                     .constraints = own.constraints,
                     .anisotropy = own.anisotropy},
                    std::vector(is_scalar ? 3 : 6, std::vector<double>(mesh.nodes.size() + 9)),
                    1};
  Case& problem = loaded.problem;
  problem.material = own.material;
  if (has_thermal_strain(own)) problem.initial_temperature.assign(mesh.node_count() + 3, own.initial_temperature.at(0));
  problem.settings.load_factors.clear();
  problem.fixed.resize(mesh.nodes.size());
  const std::optional<ImageBox>& image = cell.image_box;
  if (image) problem.constraints.push_back(periodic_voxels(mesh, young, *image, mesh.node_count()));
  const Bounds box = bounds(mesh);
  for (int axis = 0; axis < 3; ++axis) {
    const double period =
        image ? image->spacing[axis] * static_cast<double>(image->shape[axis]) : box.high[axis] - box.low[axis];
    loaded.volume *= period;
    const Index control = problem.mesh.node_count();
    problem.mesh.nodes.insert(problem.mesh.nodes.end(), box.low.begin(), box.low.end());
    if (!mesh.node_ids.empty()) problem.mesh.node_ids.push_back(std::ranges::min(problem.mesh.node_ids) - 1);
    if (!image) {
      Constraint& faces = problem.constraints.emplace_back(periodic_faces(mesh, axis));
      for (Equation& equation : faces.equations)
        equation.terms.push_back({3 * control + equation.terms[0].dof % 3, -1});
    }
    for (int along = 0; along < 3; ++along) {
      problem.fixed.push_back(along == 0 || !is_scalar ? 1 : 0);
      const int load = is_scalar || along == axis ? axis : (along + 1) % 3 == axis ? 3 + along : 3 + axis;
      if (problem.fixed.back() != 0) loaded.jumps[load][3 * control + along] = period * (load < 3 ? 1 : 0.5);
    }
  }
  return loaded;
}

EffectiveTensor homogenize_mesh(const MeshCell& cell, Index sample, double tolerance, const Observer& observer) {
  return MeshHomogenizer(cell, sample).run(tolerance, observer);
}

}  // namespace fempinn::detail
