#include <fempinn/voxel/cell.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/voxel/solver.hpp>
#include <fempinn/voxel/tensor_figures.hpp>

namespace fempinn::detail {
namespace {

/// The axes of each strain.
constexpr int first_axes[] = {0, 1, 2, 0, 1, 0}, second_axes[] = {0, 1, 2, 1, 2, 2};

/// A cell's constants by label, over the largest modulus, on voxels whose shortest edge is one.
struct ScaledCell {
  explicit ScaledCell(const VoxelCell& cell)
      : shape{cell.image.shape, cell.image.spacing},
        modulus(std::ranges::max(cell.materials.moduli)),
        length(std::ranges::min(shape.spacing)) {
    for (double& spacing : shape.spacing) spacing /= length;
    const bool is_scalar = cell.materials.unknown == Unknown::scalar;
    for (std::size_t label = 0; label < cell.image.values.size(); ++label) {
      const double own = cell.materials.moduli[label] / modulus;
      const auto [unit_lambda, unit_mu] = unit_material(cell.materials.poisson[label]);
      lambda.push_back(is_scalar ? 0 : own * unit_lambda);
      mu.push_back(is_scalar ? own : own * unit_mu);
      has_voids = has_voids || own == 0;
      if (own > 0) softest = std::min(softest, mu.back());
      stiffest = std::max(stiffest, std::abs(lambda.back()) + mu.back());
      is_auxetic = is_auxetic || lambda.back() < 0;
    }
  }

  /// A bulk modulus that is a small difference of lambda and mu would lose its digits.
  bool suits_float32(double tolerance) const {
    return !has_voids && !is_auxetic && stiffest <= 300 * softest && tolerance >= 1e-5;
  }

  bool suits_float32_cycle() const { return stiffest <= 3000 * softest; }

  VoxelShape shape;
  double modulus, length;
  std::vector<double> lambda, mu;
  double softest = INFINITY, stiffest = 0;
  bool has_voids = false, is_auxetic = false;
};

template <class Real, int components>
class CellHomogenizer {
 public:
  static constexpr int size = components == 1 ? 3 : 6;
  using Solver = VoxelSolver<Real, components>;
  using Load = typename Solver::Load;
  using Tensor = std::array<double, size>;

  static std::size_t bytes(const ScaledCell& scaled, int threads) {
    const VoxelShape& shape = scaled.shape;
    return sizeof(Real) * shape.field_size(size * components + (components == 1 ? 1 : 2)) +
           Solver::bytes(shape, scaled.has_voids, scaled.suits_float32_cycle(), threads) +
           sizeof(double) * 20 * shape.counts[0] * shape.counts[1];
  }

  CellHomogenizer(const VoxelCell& cell, const ScaledCell& scaled, const VoxelJob& job)
      : cell_(cell),
        scaled_(scaled),
        job_(job),
        pool_(job.threads),
        counts_(cell.image.values.size()),
        grid_(filled_grid()),
        solver_(pool_, grid_, scaled.softest * grid_.voxel_volume(), scaled.has_voids, scaled.suits_float32_cycle()),
        volume_(grid_.voxel_volume() * static_cast<double>(grid_.voxels())),
        floor_(gap_floor(scaled.softest, scaled.stiffest, job.tolerance)) {
    for (int j = 0; j < size; ++j) {
      Load& load = loads_[j];
      load.gradient = {};
      load.gradient[components == 1 ? 0 : first_axes[j]][second_axes[j]] += 0.5;
      load.gradient[components == 1 ? 0 : second_axes[j]][first_axes[j]] += 0.5;
      for (std::size_t label = 0; label < counts_.size(); ++label) {
        const double own = j < 3 && components > 1 ? scaled.lambda[label] + 2 * scaled.mu[label] : scaled.mu[label];
        voigt_[j] += own * static_cast<double>(counts_[label]) / static_cast<double>(grid_.voxels());
      }
      load.energy = voigt_[j] * volume_;
      load.fluctuation.resize(grid_.field_size(components));
    }
  }

  /// The gap is at most the sum of the loads' shares over the least eigenvalue of the scaled tensor. The first round
  /// guesses that, and any later ones know it.
  EffectiveTensor run() {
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
    const auto [width, height, depth] = grid_.counts;
    std::vector<double> stress(size * width * height), fluctuation(components * width * height),
        modulus(width * height);
    for (int j = 0; j < size; ++j) {
      for (Index row = 0; row < grid_.rows(); ++row) {
        const Index first = row % height * width;
        visit_voxels(loads_[j], row, [&](Index x, int label, const Tensor&, const Tensor& own) {
          for (int k = 0; k < size; ++k) stress[size * (first + x) + k] = scaled_.modulus * own[k];
          for (int c = 0; c < components; ++c)
            fluctuation[components * (first + x) + c] =
                scaled_.length * loads_[j].fluctuation[(components * row + c) * grid_.stride() + x];
          modulus[first + x] = cell_.materials.moduli[label];
        });
        if (row % height == height - 1) job_.take_plane({j, stress, fluctuation, modulus});
      }
    }
  }

 private:
  VoxelGrid<Real> filled_grid() {
    const VoxelShape& shape = scaled_.shape;
    VoxelGrid<Real> grid{shape, VoxelField<Real>(components == 1 ? 0 : shape.field_size(1)),
                         VoxelField<Real>(shape.field_size(1))};
    const std::uint16_t* label = cell_.image.labels.data();
    const double volume = shape.voxel_volume();
    for (Index row = 0; row < shape.rows(); ++row) {
      for (Index place = row * shape.stride(), end = place + shape.counts[0]; place < end; ++place, ++label) {
        ++counts_[*label];
        grid.mu[place] = static_cast<Real>(volume * scaled_.mu[*label]);
        if (components > 1) grid.lambda[place] = static_cast<Real>(volume * scaled_.lambda[*label]);
      }
    }
    return grid;
  }

  void rescale(std::vector<double>& values) const {
    for (double& value : values) value *= scaled_.modulus;
  }

  /// Each load starts from the same state, so the bits do not depend on which rank takes it.
  void improve_loads(double share) {
    Ranks& ranks = job_.ranks;
    for (int j = ranks.rank(); j < size; j += ranks.count()) {
      solver_.improve(loads_[j], share, floor_ * volume_, [&] {
        if (job_.observer.stop_requested && job_.observer.stop_requested()) fail(Failure::stopped, "stopped");
      });
    }
    for (int j = 0; j < size && ranks.count() > 1; ++j) {
      const bool is_own = j % ranks.count() == ranks.rank();
      Load& load = loads_[j];
      std::vector<double> piece;
      for (auto from = load.fluctuation.begin(); from != load.fluctuation.end(); from += std::ssize(piece)) {
        piece.assign(from, from + std::min<Index>(load.fluctuation.end() - from, Index{1} << 16));
        if (!is_own) std::ranges::fill(piece, 0);
        ranks.sum(piece);
        std::ranges::transform(piece, from, [](double value) { return static_cast<Real>(value); });
      }
      piece = {is_own ? load.bound : 0, is_own ? load.iterations : 0.0};
      ranks.sum(piece);
      load.bound = piece[0];
      load.iterations = static_cast<int>(piece[1]);
    }
  }

  /// Calls visit(x, label, strain, stress) with the means over each voxel of a row.
  template <class Visitor>
  void visit_voxels(const Load& load, Index row, const Visitor& visit) const {
    const Index stride = grid_.stride(), y = row % grid_.counts[1], z = row / grid_.counts[1];
    const Real* nodes[4];
    for (int k = 0; k < 4; ++k) nodes[k] = &load.fluctuation[components * stride * grid_.row(y + k % 2, z + k / 2)];
    using Sums = std::array<std::array<double, 3>, components>;
    const auto sums_at = [&](Index x) {
      Sums sums;
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) {
        const double a = nodes[0][c * stride + x], b = nodes[1][c * stride + x], d = nodes[2][c * stride + x],
                     e = nodes[3][c * stride + x];
        sums[c] = {(a + b) + (d + e), (b - a) + (e - d), (d - a) + (e - b)};
      }
      return sums;
    };
    const std::array slopes{0.25 / grid_.spacing[0], 0.25 / grid_.spacing[1], 0.25 / grid_.spacing[2]};
    const double per_volume = 1 / grid_.voxel_volume();
    Sums low = sums_at(0);
    for (Index x = 0; x < grid_.counts[0]; ++x) {
      const Sums high = sums_at(x + 1 == grid_.counts[0] ? 0 : x + 1);
      const auto gradient = [&](int c, int axis) {
        return load.gradient[c][axis] + slopes[axis] * (high[c][axis] + (axis == 0 ? -low[c][0] : low[c][axis]));
      };
      Tensor strain, stress;
      FEMPINN_UNROLL
      for (int k = 0; k < size; ++k)
        strain[k] = k < 3 ? gradient(k % components, k)
                          : gradient(first_axes[k], second_axes[k]) + gradient(second_axes[k], first_axes[k]);
      const double mu = per_volume * grid_.mu[row * stride + x];
      const double pressure =
          components == 1 ? 0 : per_volume * grid_.lambda[row * stride + x] * (strain[0] + strain[1] + strain[2]);
      FEMPINN_UNROLL
      for (int k = 0; k < size; ++k)
        stress[k] = k < 3 && components > 1 ? pressure + 2 * mu * strain[k] : mu * strain[k];
      visit(x, cell_.image.labels[row * grid_.counts[0] + x], strain, stress);
      low = high;
    }
  }

  /// Adds a load's row to the phases' means, and returns the mean stress of the cell.
  Tensor add_means(const Load& load, std::vector<EffectiveTensor::Phase>& phases) {
    const Index tasks = std::min<Index>(grid_.rows(), 64), count = std::ssize(phases);
    std::vector<std::vector<std::array<Tensor, 2>>> sums(tasks);
    pool_.for_each(tasks, [&](Index task, int) {
      auto& own = sums[task] = std::vector<std::array<Tensor, 2>>(count + 1);
      for (Index row = task * grid_.rows() / tasks; row < (task + 1) * grid_.rows() / tasks; ++row) {
        visit_voxels(load, row, [&](Index, int label, const Tensor& strain, const Tensor& stress) {
          auto& [strains, stresses] = own[cell_.materials.phases[label] + 1];
          FEMPINN_UNROLL
          for (int k = 0; k < size; ++k) {
            strains[k] += strain[k];
            stresses[k] += stress[k];
          }
        });
      }
    });
    Tensor mean{};
    for (Index k = 0; k < count * size; ++k) {
      EffectiveTensor::Phase& phase = phases[k / size];
      double strain = 0, stress = 0;
      for (const auto& own : sums) {
        strain += own[k / size + 1][0][k % size] / static_cast<double>(grid_.voxels());
        stress += own[k / size + 1][1][k % size] / static_cast<double>(grid_.voxels());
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
    tensor.phases.resize(cell_.materials.phase_count);
    for (std::size_t label = 0; label < counts_.size(); ++label) {
      const int phase = cell_.materials.phases[label];
      if (phase >= 0)
        tensor.phases[phase].fraction += static_cast<double>(counts_[label]) / static_cast<double>(grid_.voxels());
    }
    Tensor errors, weights;
    for (int j = 0; j < size; ++j) {
      const Tensor stress = add_means(loads_[j], tensor.phases);
      const VoxelField<Real>& residual = solver_.residual(loads_[j]);
      for (int i = 0; i <= j; ++i)
        tensor.value[size * i + j] = tensor.value[size * j + i] =
            stress[i] - solver_.inner_product(loads_[i].fluctuation, residual) / volume_;
      const double energy = std::max(tensor.value[size * j + j], 0.0);
      loads_[j].energy = energy * volume_;
      errors[j] = loads_[j].bound / std::sqrt(volume_) +
                  1e-15 * static_cast<double>(std::ranges::max(grid_.counts)) * std::sqrt(voigt_[j]);
      weights[j] = errors[j] / std::sqrt(energy + floor_);
      tensor.iterations += loads_[j].iterations;
    }
    tensor.lower = tensor.upper = tensor.value;
    for (int j = 0; j < size; ++j) {
      const double rounding =
          (std::is_same_v<Real, float> ? 1e-6 : 1e-10) * loads_[j].energy / volume_ + 1e-14 * voigt_[j];
      const double shortfall =
          errors[j] * errors[j] * std::accumulate(weights.begin(), weights.end(), 0.0) / weights[j];
      tensor.upper[size * j + j] += rounding;
      tensor.lower[size * j + j] -= std::isnan(shortfall) ? INFINITY : rounding + shortfall;
    }
    add_figures(tensor, floor_);
    return tensor;
  }

  const VoxelCell& cell_;
  const ScaledCell& scaled_;
  const VoxelJob& job_;
  ThreadPool pool_;
  std::vector<Index> counts_;  ///< Of the voxels with each label.
  VoxelGrid<Real> grid_;
  Solver solver_;
  double volume_, floor_;
  Tensor voigt_{};  ///< The diagonal of the mean tensor.
  std::array<Load, size> loads_;
};

template <class Visitor>
auto with_homogenizer(const VoxelCell& cell, bool is_single, const Visitor& visit) {
  const auto in = [&]<class Real>() {
    if (cell.materials.unknown == Unknown::scalar) return visit.template operator()<CellHomogenizer<Real, 1>>();
    return visit.template operator()<CellHomogenizer<Real, 3>>();
  };
  return is_single ? in.template operator()<float>() : in.template operator()<double>();
}

}  // namespace

std::size_t homogenization_bytes(const VoxelCell& cell, double tolerance, int threads) {
  const ScaledCell scaled(cell);
  return with_homogenizer(cell, scaled.suits_float32(tolerance),
                          [&]<class Homogenizer>() { return Homogenizer::bytes(scaled, threads); });
}

EffectiveTensor homogenize_voxels(const VoxelCell& cell, const VoxelJob& job) {
  const ScaledCell scaled(cell);
  for (bool is_single = scaled.suits_float32(job.tolerance);; is_single = false) {
    const EffectiveTensor tensor = with_homogenizer(cell, is_single, [&]<class Homogenizer>() {
      job.reserve(Homogenizer::bytes(scaled, job.threads));
      Homogenizer homogenizer(cell, scaled, job);
      EffectiveTensor found = homogenizer.run();
      if (job.take_plane && (!is_single || found.gap <= job.tolerance)) homogenizer.give_planes();
      return found;
    });
    if (!is_single || tensor.gap <= job.tolerance) return tensor;
  }
}

}  // namespace fempinn::detail
