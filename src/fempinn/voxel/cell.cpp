#include <fempinn/voxel/cell.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/thread_pool.hpp>
#include <fempinn/voxel/box_bound.hpp>
#include <fempinn/voxel/cell_planes.hpp>
#include <fempinn/voxel/path_bound.hpp>
#include <fempinn/voxel/solver.hpp>
#include <fempinn/voxel/tensor_figures.hpp>

namespace fempinn::detail {
namespace {

/// The rows of a plane are summed in so many parts, whatever the number of threads.
constexpr Index plane_parts = 8;

template <int components>
class CellHomogenizer {
 public:
  using Planes = CellPlanes<components>;
  using Strains = typename Planes::Tensor;
  static constexpr int size = Planes::size;

  CellHomogenizer(const ScaledCell& cell, DType dtype, const VoxelJob& job)
      : cell_(cell),
        job_(job),
        engine_(job.backend),
        cycle_({engine_, cell.layout()}, {.components = components,
                                          .dtype = cell.suits_float32_cycle() ? DType::float32 : DType::float64,
                                          .has_ratios = cell.has_ratios}),
        solver_(cycle_, dtype),
        works_(engine_.variable("residual's work on the fluctuations", Role::solver, {size}, DType::float64)),
        volume_(cell.shape.voxel_volume() * static_cast<double>(cell.shape.voxel_count())),
        floor_(gap_floor(cell.softest, cell.stiffest, job.tolerance)) {
    for (int j = 0; j < size; ++j) add_load(j);
    engine_.reserve_host(Planes::bytes(cell.shape) + sizeof(double) * 10 * cell.shape.voxels[0] * cell.shape.voxels[1] +
                         (cell.has_voids
                              ? VoxelPaths<components>::bytes(layout()) + sizeof(double) * components * layout().size()
                              : box_bound_bytes(cell.shape)));
    job.reserve(engine_.fit());
  }

  /// The gap is at most the sum of the loads' shares over the least eigenvalue of the scaled tensor. The first round
  /// guesses that, and any later ones know it.
  EffectiveTensor run() {
    if (cell_.has_voids) paths_.emplace(layout());
    engine_.bind();
    write_moduli();
    cycle_.set_up();
    EffectiveTensor tensor;
    double share = 0.4 * job_.tolerance / size;
    for (int round = 0; round < 4; ++round) {
      improve_loads(share);
      const double before = round == 0 ? INFINITY : tensor.gap;
      tensor = evaluate();
      if (tensor.gap <= job_.tolerance || !(tensor.gap < 0.9 * before)) break;
      share *= 0.5 * job_.tolerance / tensor.gap;
    }
    for (std::vector<double>* values : {&tensor.value, &tensor.lower, &tensor.upper, &tensor.young, &tensor.shear})
      rescale(*values);
    for (EffectiveTensor::Phase& phase : tensor.phases) rescale(phase.stress);
    return tensor;
  }

  void give_planes() const {
    const auto [width, height, depth] = cell_.shape.voxels;
    std::vector<double> stress(size * width * height), fluctuation(components * width * height),
        modulus(width * height);
    for (int j = 0; j < size; ++j) {
      Planes planes(cell_, layout(), loads_[j].unknown.field, j);
      for (Index row = 0; row < height * depth; ++row) {
        const Index y = row % height, first = y * width;
        if (y == 0) planes.advance();
        planes.visit_row(y, [&](Index x, int label, const Strains&, const Strains& own) {
          for (int k = 0; k < size; ++k) stress[size * (first + x) + k] = cell_.modulus * own[k];
          for (int c = 0; c < components; ++c)
            fluctuation[components * (first + x) + c] = cell_.length * planes.fluctuation(c, x, y);
          modulus[first + x] = cell_.source.materials.moduli[label];
        });
        if (y == height - 1) job_.take_plane({j, stress, fluctuation, modulus});
      }
    }
  }

 private:
  /// One load, and where its solve stands.
  struct Load {
    VoxelSolver::Unknown unknown;
    Program measure_works;    ///< Finds the residual's work on the fluctuations of this load and earlier ones.
    double voigt = 0;         ///< Its entry on the diagonal of the mean tensor.
    double energy = 0;        ///< Twice the energy of the whole field.
    double bound = INFINITY;  ///< Bounds the energy norm of the fluctuation's error.
    int iterations = 0;
  };

  const VoxelLayout& layout() const { return cycle_.grid().layout(); }
  double share_of(std::size_t label) const {
    return static_cast<double>(cell_.counts[label]) / static_cast<double>(cell_.shape.voxel_count());
  }

  void add_load(int j) {
    Load& load = loads_[j];
    const Variable gradient = engine_.variable("mean gradient", Role::data, {3, 3}, DType::float64);
    gradient.write(cell_.gradient_of(j));
    load.unknown = solver_.add_unknown(
        [&](const Tensor& x) { return solver_.stiffness(x.tape()).unbalanced(x.tape().read(gradient), x); });
    load.measure_works = engine_.record("residual's work", [&](Tape& tape) {
      const auto precise = [&](const Variable& field) { return cast(tape.read(field), DType::float64); };
      std::array<Tensor, size> works;
      for (int i = 0; i < size; ++i) {
        works[i] = i > j ? tape.constant(0, DType::float64, {1})
                         : reshape(sum(precise(loads_[i].unknown.field) * precise(solver_.residual())), {1});
      }
      tape.assign(works_, concatenate(works, 0));
    });
    for (std::size_t label = 0; label < cell_.counts.size(); ++label)
      load.voigt += share_of(label) * cell_.mu[label] * (j < 3 && components > 1 ? cell_.ratio[label] + 2 : 1);
    load.energy = load.voigt * volume_;
  }

  /// The moduli are written plane by plane, so that no whole field is on the host.
  void write_moduli() const {
    const Index height = cell_.shape.voxels[1];
    const auto write = [&](const std::vector<double>& by_label, double unit, const Variable& own,
                           const Variable& exact) {
      std::vector<double> values;
      for (Index z = 0; z < cell_.shape.voxels[2]; ++z) {
        Index first = 0;
        values.clear();
        layout().for_solid_voxels(z * height, (z + 1) * height, [&](const GridPosition& at, Index place) {
          if (values.empty()) first = place;
          values.resize(place - first);
          values.push_back(unit * by_label[cell_.source.image.labels[cell_.number_of(at)]]);
        });
        own.write(values, first);
        if (exact != own) exact.write(values, first);
      }
    };
    write(cell_.mu, cell_.shape.voxel_volume(), cycle_.mu(), solver_.mu());
    if (cell_.has_ratios) return write(cell_.ratio, 1, cycle_.ratio(), solver_.ratio());
    for (const Variable& ratio : {cycle_.ratio(), solver_.ratio()}) ratio.write(std::array{cell_.ratio[0]});
  }

  void rescale(std::vector<double>& values) const {
    for (double& value : values) value *= cell_.modulus;
  }

  /// The factor allows for the rounding of the residual as it is stored and summed.
  double bound_of_residual() const {
    const double volume = cell_.shape.voxel_volume();
    if (!paths_) return 1.01 * box_bound(cell_.shape, volume * cell_.softest, solver_.residual());
    // A material is at least as stiff as one with no lambda whose shear and bulk moduli are both no larger.
    return 1.01 * paths_->bound(solver_.residual().values(), [&](Index voxel) {
      const int label = cell_.source.image.labels[voxel];
      return volume * cell_.mu[label] * (1 + 1.5 * std::min(cell_.ratio[label], 0.0));
    });
  }

  /// The first guess at the bound's looseness is on the low side for real images.
  void improve(Load& load, double share) {
    const auto wanted = [&](double gain) {
      return std::sqrt(share * (std::max(load.energy - gain, 0.0) + floor_ * volume_));
    };
    if (load.bound <= wanted(0)) return;
    const double path_length = paths_ ? static_cast<double>(std::ranges::max(cell_.shape.voxels)) : 1;
    const VoxelSolver::Outcome outcome = solver_.improve(
        load.unknown,
        {wanted, [&] { return bound_of_residual(); }, 6 * path_length * std::sqrt(loads_[0].voigt / cell_.softest)});
    load.bound = outcome.bound;
    load.iterations += outcome.iterations;
  }

  /// Each load starts from the same state, so the bits do not depend on which rank takes it.
  void improve_loads(double share) {
    Ranks& ranks = job_.ranks;
    for (int j = ranks.rank(); j < size; j += ranks.count()) improve(loads_[j], share);
    for (int j = 0; j < size && ranks.count() > 1; ++j) {
      const bool is_own = j % ranks.count() == ranks.rank();
      Load& load = loads_[j];
      const Variable& field = load.unknown.field;
      std::vector<double> piece;
      for (Index first = 0; first < field.shape().size(); first += std::ssize(piece)) {
        piece.assign(std::min(field.shape().size() - first, Index{1} << 16), 0);
        if (is_own) field.read(piece, first);
        ranks.sum(piece);
        field.write(piece, first);
      }
      piece = {is_own ? load.bound : 0, is_own ? load.iterations : 0.0};
      ranks.sum(piece);
      load.bound = piece[0];
      load.iterations = static_cast<int>(piece[1]);
    }
  }

  /// Adds a load's row to the phases' means, and returns the mean stress of the cell.
  Strains add_means(int load, std::vector<EffectiveTensor::Phase>& phases) const {
    const Index count = std::ssize(phases), height = cell_.shape.voxels[1];
    std::vector sums(plane_parts, std::vector<std::array<Strains, 2>>(count + 1));
    Planes planes(cell_, layout(), loads_[load].unknown.field, load);
    ThreadPool pool(job_.threads);
    for (Index z = 0; z < cell_.shape.voxels[2]; ++z) {
      planes.advance();
      pool.for_each(plane_parts, [&](Index part, int) {
        for (Index y = part * height / plane_parts; y < (part + 1) * height / plane_parts; ++y) {
          planes.visit_row(y, [&](Index, int label, const Strains& strain, const Strains& stress) {
            auto& [strains, stresses] = sums[part][cell_.source.materials.phases[label] + 1];
            FEMPINN_UNROLL
            for (int k = 0; k < size; ++k) {
              strains[k] += strain[k];
              stresses[k] += stress[k];
            }
          });
        }
      });
    }
    Strains mean{};
    for (Index k = 0; k < count * size; ++k) {
      EffectiveTensor::Phase& phase = phases[k / size];
      double strain = 0, stress = 0;
      for (const auto& own : sums) {
        strain += own[k / size + 1][0][k % size] / static_cast<double>(cell_.shape.voxel_count());
        stress += own[k / size + 1][1][k % size] / static_cast<double>(cell_.shape.voxel_count());
      }
      mean[k % size] += stress;
      phase.strain.push_back(phase.fraction > 0 ? strain / phase.fraction : 0);
      phase.stress.push_back(phase.fraction > 0 ? stress / phase.fraction : 0);
    }
    return mean;
  }

  /// The energies of any fluctuations exceed the exact tensor by those of their errors. By Cauchy-Schwarz, that matrix
  /// is at most the diagonal one of the squared bounds, each over its weight, for any weights that sum to one.
  EffectiveTensor evaluate() {
    EffectiveTensor tensor{.size = size, .value = std::vector<double>(Index{size} * size)};
    tensor.phases.resize(cell_.source.materials.phase_count);
    for (std::size_t label = 0; label < cell_.counts.size(); ++label) {
      const int phase = cell_.source.materials.phases[label];
      if (phase >= 0) tensor.phases[phase].fraction += share_of(label);
    }
    Strains errors, weights, works;
    for (int j = 0; j < size; ++j) {
      const Strains stress = add_means(j, tensor.phases);
      solver_.measure(loads_[j].unknown);
      engine_.run(loads_[j].measure_works);
      works_.read(works);
      for (int i = 0; i <= j; ++i)
        tensor.value[size * i + j] = tensor.value[size * j + i] = stress[i] - works[i] / volume_;
      const double energy = std::max(tensor.value[size * j + j], 0.0);
      loads_[j].energy = energy * volume_;
      errors[j] = loads_[j].bound / std::sqrt(volume_) +
                  1e-15 * static_cast<double>(std::ranges::max(cell_.shape.voxels)) * std::sqrt(loads_[j].voigt);
      weights[j] = errors[j] / std::sqrt(energy + floor_);
      tensor.iterations += loads_[j].iterations;
    }
    tensor.lower = tensor.upper = tensor.value;
    for (int j = 0; j < size; ++j) {
      const double rounding = (solver_.mu().dtype() == DType::float32 ? 1e-6 : 1e-10) * loads_[j].energy / volume_ +
                              1e-14 * loads_[j].voigt;
      const double shortfall =
          errors[j] * errors[j] * std::accumulate(weights.begin(), weights.end(), 0.0) / weights[j];
      tensor.upper[size * j + j] += rounding;
      tensor.lower[size * j + j] -= std::isnan(shortfall) ? INFINITY : rounding + shortfall;
    }
    add_figures(tensor, floor_);
    return tensor;
  }

  const ScaledCell& cell_;
  const VoxelJob& job_;
  Engine engine_;
  VoxelCycle cycle_;
  VoxelSolver solver_;
  std::optional<VoxelPaths<components>> paths_;
  Variable works_;
  double volume_, floor_;
  std::array<Load, size> loads_;
};

template <class Visitor>
auto with_homogenizer(const ScaledCell& cell, bool is_single, const VoxelJob& job, const Visitor& visit) {
  const DType dtype = is_single ? DType::float32 : DType::float64;
  return cell.components() == 1 ? visit(CellHomogenizer<1>(cell, dtype, job))
                                : visit(CellHomogenizer<3>(cell, dtype, job));
}

}  // namespace

void plan_homogenization(const VoxelCell& cell, const VoxelJob& job) {
  const ScaledCell scaled(cell);
  with_homogenizer(scaled, scaled.suits_float32(job.tolerance), job, [](auto&&) {});
}

EffectiveTensor homogenize_voxels(const VoxelCell& cell, const VoxelJob& job) {
  const ScaledCell scaled(cell);
  for (bool is_single = scaled.suits_float32(job.tolerance);; is_single = false) {
    const EffectiveTensor tensor = with_homogenizer(scaled, is_single, job, [&](auto&& homogenizer) {
      EffectiveTensor found = homogenizer.run();
      if (job.take_plane && (!is_single || found.gap <= job.tolerance)) homogenizer.give_planes();
      return found;
    });
    if (!is_single || tensor.gap <= job.tolerance) return tensor;
  }
}

}  // namespace fempinn::detail
