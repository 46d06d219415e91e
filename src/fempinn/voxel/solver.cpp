#include <fempinn/voxel/solver.hpp>

#include <utility>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {
namespace {

constexpr int most_voxel_iterations = 20'000;
/// A solve has stalled once so many iterations in a row have not lowered the residual, or so many bounds in a row have
/// not fallen by a third.
constexpr int most_idle_iterations = 500, most_idle_bounds = 4;
constexpr double refreshing_fall = 1e-3;
/// A residual that has drifted further than this from the true one no longer suits the direction of search.
constexpr double largest_drift = 1.2;
/// The pace of a solve is judged over so many iterations at a time.
constexpr int pace_iterations = 60;

}  // namespace

VoxelSolver::VoxelSolver(const VoxelCycle& cycle, DType dtype)
    : cycle_(cycle), engine_(cycle.grid().engine()), dtype_(dtype), mu_(cycle.mu()), ratio_(cycle.ratio()) {
  const DType own = cycle.options().dtype;
  const auto variable = [&](const char* name, const Shape& shape, DType type) {
    return engine_.variable(name, Role::solver, shape, type);
  };
  if (dtype != own) {
    mu_ = variable("voxels' exact moduli", mu_.shape(), dtype);
    ratio_ = variable("voxels' exact ratios of moduli", ratio_.shape(), dtype);
  }
  if (dtype == DType::float64) {
    precise_ = variable("unbalanced forces", cycle.field_shape(), dtype);
    correction_ = variable("correction", cycle.field_shape(), own);
  }
  residual_ = variable("residual", cycle.field_shape(), own);
  direction_ = variable("search direction", cycle.field_shape(), own);
  for (Variable* figure : {&unit_, &last_work_, &step_, &gain_, &squared_norm_})
    *figure = variable("iteration's figure", {}, own);
  iterate_ = engine_.record("conjugate gradients", [&](Tape& tape) { record_iteration(tape); });
}

VoxelStiffness VoxelSolver::stiffness(Tape& tape) const {
  return {&cycle_.grid(), tape.read(mu_), tape.read(ratio_), cycle_.options().kind};
}

void VoxelSolver::record_iteration(Tape& tape) const {
  const Tensor r = tape.read(residual_), z = cycle_(r), work = sum(r * z), before = tape.read(last_work_);
  const Tensor p = z + where(less(0, before), work / before, 0) * tape.read(direction_);
  const Tensor q = cycle_.stiffness(tape)(p), slope = sum(p * r), curvature = sum(p * q);
  const Tensor step = where(less(0, curvature), slope / curvature, 0), left = r - step * q;
  tape.assign(direction_, p);
  tape.assign(residual_, left);
  tape.assign(last_work_, work);
  tape.assign(step_, step * tape.read(unit_));
  tape.assign(gain_, step * slope);
  tape.assign(squared_norm_, sum(cycle_.weights(tape) * square(left)));
}

void VoxelSolver::set_residual(const Tensor& unbalanced) const {
  Tape& tape = unbalanced.tape();
  Tensor r = unbalanced;
  if (precise_) {
    tape.assign(precise_, unbalanced);
    tape.assign(correction_, tape.constant(0, correction_.dtype(), correction_.shape()));
    r = cast(unbalanced / cast(tape.read(unit_), dtype_), residual_.dtype());
  }
  tape.assign(residual_, r);
  tape.assign(squared_norm_, sum(cycle_.weights(tape) * square(r)));
}

/// A float64 residual is never computed from the whole field again. That would add the field's rounding to it, which
/// a bound by statics magnifies.
VoxelSolver::Unknown VoxelSolver::add_unknown(FunctionRef<Tensor(const Tensor&)> unbalanced) {
  Unknown unknown{engine_.variable("displacement", Role::data, cycle_.field_shape(), dtype_)};
  unknown.start = unknown.refresh =
      engine_.record("residual", [&](Tape& tape) { set_residual(unbalanced(tape.read(unknown.field))); });
  unknown.advance = engine_.record("step", [&](Tape& tape) {
    const Variable& sum = precise_ ? correction_ : unknown.field;
    tape.assign(sum, tape.read(sum) + tape.read(step_) * tape.read(direction_));
  });
  if (!precise_) return unknown;
  unknown.refresh = engine_.record("correction", [&](Tape& tape) {
    const Tensor change = cast(tape.read(correction_), dtype_);
    tape.assign(unknown.field, tape.read(unknown.field) + change);
    set_residual(stiffness(tape).residual(tape.read(precise_), change));
  });
  return unknown;
}

void VoxelSolver::measure(const Unknown& unknown) {
  unit_.write(std::array{1.0});
  last_work_.write(std::array{0.0});
  engine_.run(unknown.start);
}

/// Takes the norm of the residual as the iterations have it, and returns the true one.
double VoxelSolver::refresh(const Unknown& unknown, double norm) {
  const double before = unit_.item(), unit = precise_ && norm > 1e-30 ? std::ldexp(1.0, std::ilogb(norm)) : before;
  unit_.write(std::array{unit});
  engine_.run(unknown.refresh);
  const double fresh = unit * std::sqrt(squared_norm_.item());
  last_work_.write(std::array{fresh <= largest_drift * norm ? last_work_.item() * before / unit : 0});
  return fresh;
}

/// A bound costs as much as an iteration or more, so it is tried only once the residual's norm foretells success.
VoxelSolver::Outcome VoxelSolver::improve(const Unknown& unknown, const Aim& aim) {
  measure(unknown);
  if (aim.refreshed) aim.refreshed();
  Outcome outcome;
  double norm = std::sqrt(squared_norm_.item()), looseness = aim.looseness;
  double refreshed_norm = norm, least_norm = norm, paced_norm = norm, least_bound = INFINITY;
  const auto shortfall = [&] { return norm == 0 ? 0 : looseness * norm / aim.wanted(outcome.gain); };
  bool is_bold = true, has_stalled = false;
  for (int idle_iterations = 0, idle_bounds = 0;; ++idle_iterations) {
    if (has_stalled || shortfall() <= 1 || norm < refreshing_fall * refreshed_norm) {
      refreshed_norm = norm = refresh(unknown, norm);
      if (aim.refreshed) aim.refreshed();
    }
    if (has_stalled || shortfall() <= 1) {
      outcome.bound = aim.bound();
      idle_bounds = outcome.bound < least_bound / 1.5 ? 0 : idle_bounds + 1;
      least_bound = std::min(least_bound, outcome.bound);
      const double wanted = aim.wanted(outcome.gain);
      if (has_stalled || outcome.bound <= wanted || idle_bounds == most_idle_bounds) break;
      looseness = std::isfinite(outcome.bound) ? std::max(1.2 * outcome.bound, 2 * wanted) / norm : 10 * looseness;
    }

    engine_.run(iterate_);
    engine_.run(unknown.advance);
    const double unit = unit_.item();
    norm = unit * std::sqrt(squared_norm_.item());
    outcome.gain += unit * unit * gain_.item();
    if (norm < least_norm) idle_iterations = 0;
    least_norm = std::min(least_norm, norm);
    has_stalled = !std::isfinite(norm) || idle_iterations == most_idle_iterations ||
                  ++outcome.iterations == most_voxel_iterations;
    if (!(last_work_.item() > 0)) {
      has_stalled = has_stalled || !std::exchange(is_bold, false);
      cycle_.set_up(false);
    }
    if (outcome.iterations % pace_iterations == 0 && std::isfinite(aim.patience)) {
      const double pace = pace_iterations / std::log(std::exchange(paced_norm, least_norm) / least_norm);
      has_stalled = has_stalled || outcome.iterations + pace * std::min(std::log(shortfall()), 20.0) > aim.patience;
    }
  }
  if (!is_bold) cycle_.set_up();
  return outcome;
}

}  // namespace fempinn::detail
