#include <fempinn/nn/lbfgs.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/line_search.hpp>
#include <fempinn/nn/weight_list.hpp>

namespace fempinn {
namespace {

using detail::flat_join;

/// The inner product along the last axis, in float64.
Tensor wide_dot(const Tensor& a, const Tensor& b) {
  return sum(cast(a, DType::float64) * cast(b, DType::float64), -1, Keep::axes);
}

}  // namespace

Lbfgs::Lbfgs(Engine& engine, std::span<const Variable> weights, const LbfgsOptions& options)
    : engine_(&engine), weights_(weights.begin(), weights.end()), capacity_(options.history) {
  detail::check_weights(weights);
  if (capacity_ < 1) detail::refuse("L-BFGS needs a history of at least 1, not {}", capacity_);
  const Index rows = 2 * Index{capacity_};
  rows_.resize(rows + 1);
  product_values_.resize(2 * (rows + 1));
  step_change_.resize(Index{capacity_} * capacity_);
  change_change_.resize(step_change_.size());

  const Index size = detail::total_size(weights);
  const DType dtype = weights[0].dtype();
  origin_ = engine.variable("lbfgs.origin", Role::optimizer, {size}, dtype);
  gradient_ = engine.variable("lbfgs.gradient", Role::optimizer, {size}, dtype);
  direction_ = engine.variable("lbfgs.direction", Role::optimizer, {size}, dtype);
  trial_gradient_ = engine.variable("lbfgs.trial_gradient", Role::optimizer, {size}, dtype);
  history_ = engine.variable("lbfgs.history", Role::optimizer, {rows, size}, dtype);
  row_values_ = engine.variable("lbfgs.coefficients", Role::optimizer, {rows + 1}, DType::float64);
  products_ = engine.variable("lbfgs.products", Role::optimizer, {2, rows + 1}, DType::float64);
  length_ = engine.variable("lbfgs.length", Role::optimizer, {}, dtype);
  trial_ = engine.variable("lbfgs.trial", Role::optimizer, {2}, DType::float64);

  restart_ = engine.record("L-BFGS start", [&](Tape& tape) { tape.assign(origin_, flat_weights(tape)); });
  accept_ = engine.record("L-BFGS history", [&](Tape& tape) { record_acceptance(tape); });
  move_ = engine.record("L-BFGS trial", [&](Tape& tape) { record_move(tape); });
  aim_ = engine.record("L-BFGS direction", [&](Tape& tape) {
    const Tensor coefficients = tape.read(row_values_);
    const Tensor past =
        sum(unsqueeze(slice(coefficients, 0, 0, rows), 1) * cast(tape.read(history_), DType::float64), 0);
    const Tensor present = slice(coefficients, 0, rows, rows + 1) * cast(tape.read(gradient_), DType::float64);
    tape.assign(direction_, cast(past + present, dtype));
  });
}

Tensor Lbfgs::flat_weights(Tape& tape) const {
  std::vector<Tensor> values;
  values.reserve(weights_.size());
  for (const Variable& weight : weights_) values.push_back(tape.read(weight));
  return flat_join(values);
}

void Lbfgs::add(const Tensor& loss, std::span<const Tensor> gradients) const {
  detail::check_gradients(weights_, gradients);
  Tape& tape = loss.tape();
  const Label label(tape, "optimizer");
  const Tensor gradient = flat_join(gradients);
  const Tensor term =
      concatenate({reshape(cast(loss, DType::float64), {1}), wide_dot(gradient, tape.read(direction_))}, 0);
  tape.assign(trial_gradient_, tape.read(trial_gradient_) + gradient);
  tape.assign(trial_, tape.read(trial_) + term);
}

void Lbfgs::record_move(Tape& tape) const {
  const Tensor origin = tape.read(origin_);
  const Tensor length = tape.read(length_);
  const std::vector<Tensor> moved =
      detail::split_like(where(length, origin + length * tape.read(direction_), origin), weights_);
  for (std::size_t k = 0; k < moved.size(); ++k) tape.assign(weights_[k], moved[k]);
  for (const Variable& total : {trial_gradient_, trial_})
    tape.assign(total, tape.constant(0, total.dtype(), total.shape()));
}

/// The trial becomes the origin. The history's row marked 1 gets the step, and the row marked 2 the gradient's change.
void Lbfgs::record_acceptance(Tape& tape) const {
  const Label label(tape, "optimizer");
  const Tensor x = flat_weights(tape);
  const Tensor g = tape.read(trial_gradient_);
  const Tensor s = x - tape.read(origin_);
  const Tensor y = g - tape.read(gradient_);
  const Tensor mark = cast(unsqueeze(slice(tape.read(row_values_), 0, 0, history_.shape()[0]), 1), x.dtype());
  const Tensor history = where(equal(mark, 1), s, where(mark, y, tape.read(history_)));
  const auto products = [&](const Tensor& v) {
    return concatenate({reshape(wide_dot(history, v), {-1}), wide_dot(g, v)}, 0);
  };
  tape.assign(products_, reshape(concatenate({products(y), products(g)}, 0), products_.shape()));
  tape.assign(history_, history);
  tape.assign(origin_, x);
  tape.assign(gradient_, g);
}

detail::LinePoint Lbfgs::probe(double length, Evaluation evaluate) {
  length_.write(std::span(&length, 1));
  engine_->run(move_);
  std::array<double, 2> figures{std::numeric_limits<double>::quiet_NaN()};
  if (evaluate()) trial_.read(figures);
  return {length, figures[0], figures[1]};
}

void Lbfgs::accept(bool remembers) {
  const int m = capacity_;
  const int k = next_;
  std::fill(rows_.begin(), rows_.end(), 0);
  if (remembers) {
    rows_[k] = 1;
    rows_[m + k] = 2;
  }
  row_values_.write(rows_);
  engine_->run(accept_);
  products_.read(product_values_);
  if (!remembers) return;

  for (int i = 0; i < m; ++i) {
    step_change_[i * m + k] = product_values_[i];
    change_change_[i * m + k] = change_change_[k * m + i] = product_values_[m + i];
  }
  // A pair with no positive curvature is dropped, but it has taken the place of the oldest.
  const bool is_convex = step_change_[k * m + k] > 0;
  pairs_ = std::min(pairs_, m - 1) + (is_convex ? 1 : 0);
  if (is_convex) next_ = (k + 1) % m;
}

/// The two-loop recursion, on the direction's coefficients in the history and the gradient. Returns its slope.
double Lbfgs::choose_direction() {
  const int m = capacity_;
  const double* with_gradient = &product_values_[2 * m + 1];
  const auto sy = [&](int i, int j) { return step_change_[i * m + j]; };
  const auto yy = [&](int i, int j) { return change_change_[i * m + j]; };
  std::fill(rows_.begin(), rows_.end(), 0);
  double* of_step = rows_.data();
  double* of_change = of_step + m;

  for (int age = 0; age < pairs_; ++age) {
    const int i = slot(age);
    double product = -with_gradient[i];
    for (int newer = 0; newer < age; ++newer) product += of_change[slot(newer)] * sy(i, slot(newer));
    of_step[i] = product / sy(i, i);
    of_change[i] = -of_step[i];
  }
  // With no history, the first trial is a step of length one.
  const double scale = pairs_ > 0 ? sy(slot(0), slot(0)) / yy(slot(0), slot(0)) : 1 / std::sqrt(with_gradient[2 * m]);
  for (int i = 0; i < m; ++i) of_change[i] *= scale;
  rows_.back() = -scale;
  for (int age = pairs_ - 1; age >= 0; --age) {
    const int i = slot(age);
    double product = -scale * with_gradient[m + i];
    for (int other = 0; other < pairs_; ++other) {
      const int j = slot(other);
      product += of_change[j] * yy(i, j) + (other > age ? of_step[j] * sy(j, i) : 0);
    }
    of_step[i] -= product / sy(i, i);
  }

  row_values_.write(rows_);
  engine_->run(aim_);
  double slope = 0;
  for (std::size_t row = 0; row < rows_.size(); ++row) slope += rows_[row] * with_gradient[row];
  return slope;
}

void Lbfgs::archive(detail::StateArchive& archive) {
  detail::archive_by_weight(archive, "lbfgs/origin/", origin_, weights_);
  detail::archive_by_weight(archive, "lbfgs/gradient/", gradient_, weights_);
  detail::archive_by_weight(archive, "lbfgs/history/", history_, weights_);
  archive.values("lbfgs/products", product_values_);
  archive.values("lbfgs/step_change", step_change_);
  archive.values("lbfgs/change_change", change_change_);
  archive.number("lbfgs/pairs", pairs_);
  archive.number("lbfgs/next", next_);
  archive.number("lbfgs/is_fresh", is_fresh_);
  archive.number("lbfgs/loss", loss_);
  if (pairs_ < 0 || pairs_ > capacity_ || next_ < 0 || next_ >= capacity_) {
    detail::refuse("the checkpoint's {} pairs of L-BFGS do not fit a history of {}", pairs_, capacity_);
  }
}

bool Lbfgs::step(Evaluation evaluate) {
  if (!is_fresh_) {
    engine_->run(restart_);
    loss_ = probe(0, evaluate).value;
    accept(false);
    if (!std::isfinite(loss_ + product_values_.back())) {
      detail::fail(Failure::computation, "L-BFGS cannot start where the loss is {} and its gradient's norm {}", loss_,
                   std::sqrt(product_values_.back()));
    }
    is_fresh_ = true;
  }
  // If the line search fails, the history is dropped and steepest descent is tried once.
  for (;; pairs_ = 0) {
    const detail::LinePoint found =
        detail::search_line({0, loss_, choose_direction()}, [&](double length) { return probe(length, evaluate); });
    step_length_ = found.length;
    if (found.length > 0) {
      loss_ = found.value;
      accept(true);
      return true;
    }
    if (pairs_ == 0) return false;
  }
}

}  // namespace fempinn
