#include <fempinn/parametric/sampled/training/element_weights.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/Cholesky>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/train/checkpoints.hpp>

namespace fempinn::detail {
namespace {

/// The error that the weighted sum may bring to an answer, as a share of the tolerance.
constexpr double weighing_error_share = 0.15;
constexpr Index trial_batch = 8;
/// There are so many trials for each element that may be chosen, and the last few only test the weights.
constexpr Index trials_per_element = 4, testing_trials = 256;
/// A choice of more than this share of the elements saves too little, and all are taken.
constexpr double worthwhile_share = 0.7;

/// The work of each element's forces, at the states of the snapshots and on random sums of the modes. The modes are
/// orthonormal, so the mean square of an error in that work is the squared energy norm of the error that it causes.
struct Trials {
  DenseMatrix works;  ///< [candidates, trials]
  DenseVector totals;
};

/// Draws a snapshot, returns its number, and gives `state` its coordinates plus noise. The noise makes the weights hold
/// beside the snapshots too, where Newton's method also goes. Thermal forces cancel at a snapshot, so there it is all
/// that fixes the weights' sum.
Index draw_state(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found, bool tests,
                 DenseVector& state) {
  const Index snapshot =
      tests ? found.tested + context.random.below(snapshots.size() - found.tested) : context.random.below(found.tested);
  const double noise = (context.domain.has_host_laws ? 8 : 2) * context.tolerance * snapshots.norms()[snapshot];
  state = found.coordinates.col(snapshot);
  for (double& value : state.tail(state.size() - found.lifts))
    value += noise / std::sqrt(state.size() - found.lifts) * context.random.normal();
  return snapshot;
}

void draw_motion(TrainingContext& context, const Decomposition& found, double norm, Eigen::Ref<DenseVector> motion) {
  for (Index mode = 0; mode < motion.size(); ++mode)
    motion[mode] = mode >= found.lifts && norm > 0 ? context.random.normal() / norm : 0;
}

/// Laws on the host are dear, so several motions share each state.
Trials try_law_elements(TrainingContext& context, Snapshots& snapshots, const Decomposition& found,
                        const SampledBasis& basis, const std::vector<std::int32_t>& candidates, Index count) {
  Trials trials{DenseMatrix(std::ssize(candidates), count), DenseVector(count)};
  DenseVector state;
  for (Index end = count; end > 0;) {
    stop_if_requested(context.observer);
    const bool tests = end + testing_trials > count;
    const Index size = std::min(end, tests || basis.free() < 16 ? trial_batch : 16);
    const Index snapshot = draw_state(context, snapshots, found, tests, state);
    DenseMatrix mixtures(basis.size(), size), works = DenseMatrix::Zero(size, context.domain.mesh.element_count());
    for (auto mixture : mixtures.colwise()) draw_motion(context, found, snapshots.norms()[snapshot], mixture);
    const DenseMatrix motions = (basis.modes * mixtures).transpose();
    LawPart& whole = snapshots.laws_at(snapshot);
    whole.evaluate(basis.modes * state);
    for (Index element = 0; element < works.cols(); ++element) whole.add_work(element, 1, motions, works.col(element));
    end -= size;
    trials.works.middleCols(end, size) = works(Eigen::all, candidates).transpose();
    trials.totals.segment(end, size) = works.rowwise().sum();
  }
  return trials;
}

Trials try_elements(TrainingContext& context, const Snapshots& snapshots, const Decomposition& found,
                    const SampledBasis& basis, const std::vector<std::int32_t>& candidates, Index count) {
  const DType dtype = context.settings().precision;
  Engine engine(context.backend);
  Part whole(engine, context.domain, context.domain.all_elements(), trial_batch, dtype);
  whole.set_modes(basis.modes);
  const Variable states = engine.variable("states", Role::data, {trial_batch, basis.size()}, dtype);
  const Variable motions = engine.variable("virtual motions", Role::data, states.shape(), dtype);
  const Variable works = engine.variable("work of each element", Role::data, whole.weights().shape(), dtype);
  const Program program = engine.record("work of each element", [&](Tape& tape) {
    const Tensor work = sum(whole.forces(whole.expand(tape.read(states))).net * whole.expand(tape.read(motions)));
    tape.backward(work, {&whole.weights(), 1});
    tape.assign(works, tape.gradient(whole.weights()));
  });
  context.bind(engine);

  Trials trials{DenseMatrix(std::ssize(candidates), count), DenseVector(count)};
  DenseMatrix all(context.domain.mesh.element_count(), trial_batch);
  DenseVector state, motion(basis.size());
  for (Index first = 0; first < count; first += trial_batch) {
    stop_if_requested(context.observer);
    for (Index slot = 0; slot < trial_batch; ++slot) {
      const Index snapshot = draw_state(context, snapshots, found, first + testing_trials >= count, state);
      PointScope scope(snapshots.point(snapshot));
      whole.load(slot, scope);
      draw_motion(context, found, snapshots.norms()[snapshot], motion);
      states.write(span_of(state), slot * basis.size());
      motions.write(span_of(motion), slot * basis.size());
    }
    engine.run(program);
    works.read(span_of(all));
    trials.works.middleCols(first, trial_batch) = all(candidates, Eigen::all);
    trials.totals.segment(first, trial_batch) = all.colwise().sum();
  }
  return trials;
}

/// Non-negative least squares, which takes on the most promising unknowns some at a time.
class GrowingFit {
 public:
  GrowingFit(const Eigen::Ref<const DenseMatrix>& works, const DenseVector& totals)
      : products_(DenseMatrix::Zero(works.rows(), works.rows())), right_side_(works * totals) {
    products_.selfadjointView<Eigen::Lower>().rankUpdate(works);
    products_ = products_.selfadjointView<Eigen::Lower>();
    products_.diagonal() *= 1 + 1e-10;
  }

  const std::vector<Index>& chosen() const { return chosen_; }
  const DenseVector& weights() const { return weights_; }

  void grow() {
    DenseVector promise = right_side_;
    for (Index k = 0; k < weights_.size(); ++k) promise -= weights_[k] * products_.col(chosen_[k]);
    for (Index added = 0, count = 1 + std::ssize(chosen_) / 8; added < count; ++added) {
      promise(chosen_).setZero();
      Index best = 0;
      if (!((promise.array() / (products_.diagonal().array() + 1e-300).sqrt()).maxCoeff(&best) > 0)) break;
      chosen_.push_back(best);
      promise -= promise[best] / products_(best, best) * products_.col(best);
    }
    for (bool has_negatives = true; has_negatives;) {
      weights_ = DenseMatrix(products_(chosen_, chosen_)).llt().solve(DenseVector(right_side_(chosen_)));
      Index k = 0;
      has_negatives = std::erase_if(chosen_, [&](Index) { return !(weights_[k++] > 0); }) > 0;
    }
  }

 private:
  DenseMatrix products_;
  DenseVector right_side_, weights_;
  std::vector<Index> chosen_;
};

}  // namespace

void weigh_elements(TrainingContext& context, Snapshots& snapshots, const Decomposition& found, SampledBasis& basis) {
  basis.elements = context.domain.all_elements();
  basis.weights = DenseVector::Ones(std::ssize(basis.elements));
  std::vector<std::int32_t> candidates = basis.elements;
  for (Index k = 0; k < std::ssize(candidates); ++k)
    std::swap(candidates[k], candidates[k + context.random.below(std::ssize(candidates) - k)]);
  // The trials, their products and a factor of those take about five values for each pair of candidates.
  candidates.resize(std::min(std::ssize(candidates), static_cast<Index>(std::sqrt(context.scratch_values() / 5))));
  const auto most = static_cast<Index>(worthwhile_share * static_cast<double>(candidates.size()));
  const Index fitted =
      trial_batch *
      divide_up(trials_per_element * std::min(most, 16 * basis.size() + (context.domain.has_host_laws ? 100 : 0)),
                trial_batch);
  if (fitted == 0) return;
  const Index count = fitted + testing_trials;
  const Trials trials = context.domain.has_host_laws
                            ? try_law_elements(context, snapshots, found, basis, candidates, count)
                            : try_elements(context, snapshots, found, basis, candidates, count);

  GrowingFit fit(trials.works.leftCols(fitted), trials.totals.head(fitted));
  for (int round = 0; round < 150 && trials_per_element * std::ssize(fit.chosen()) < fitted; ++round) {
    stop_if_requested(context.observer);
    fit.grow();
    const DenseMatrix tests = trials.works(fit.chosen(), Eigen::lastN(testing_trials));
    const DenseVector misses = tests.transpose() * fit.weights() - trials.totals.tail(testing_trials);
    if (fit.chosen().empty() || misses.norm() / std::sqrt(testing_trials) > weighing_error_share * context.tolerance)
      continue;
    basis.elements.clear();
    for (const Index k : fit.chosen()) basis.elements.push_back(candidates[k]);
    basis.elements = sorted_set(std::move(basis.elements));
    basis.weights.resize(fit.weights().size());
    for (Index k = 0; k < basis.weights.size(); ++k)
      basis.weights[place_in(basis.elements, candidates[fit.chosen()[k]])] = fit.weights()[k];
    return;
  }
}

}  // namespace fempinn::detail
