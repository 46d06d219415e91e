#include <fempinn/linalg/conjugate_gradients.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

ConjugateGradients::ConjugateGradients(Engine& engine, const Shape& shape)
    : engine_(&engine),
      x_(engine.variable("iterate", Role::solver, shape, DType::float64)),
      residual_(engine.variable("residual", Role::solver, shape, DType::float64)),
      direction_(engine.variable("search direction", Role::solver, shape, DType::float64)),
      image_(engine.variable("search direction's image", Role::solver, shape, DType::float64)),
      active_(engine.variable("iterating samples", Role::solver, {shape[0], 1, 1}, DType::float64)),
      curvature_(engine.variable("curvature", Role::solver, {shape[0], 1, 1}, DType::float64)),
      figures_(engine.variable("iteration's figures", Role::solver, {shape[0], 1, 3}, DType::float64)),
      active_values_(shape[0]),
      figure_values_(3 * shape[0]),
      progress_(shape[0]) {}

void ConjugateGradients::start(const Tensor& b) const {
  Tape& tape = b.tape();
  tape.assign(residual_, b);
  for (const Variable& variable : {x_, direction_, image_, curvature_}) {
    tape.assign(variable, tape.constant(0, DType::float64, variable.shape()));
  }
}

/// This is the flexible form: it makes each direction conjugate to the last explicitly, so M may round in float32.
void ConjugateGradients::iterate(LinearMap a, LinearMap m, const Tensor& load) const {
  Tape& tape = load.tape();
  const auto quotient = [](const Tensor& top, const Tensor& bottom) { return where(less(0, bottom), top / bottom, 0); };
  const Tensor r = tape.read(residual_);
  const Tensor z = m(r);
  const Tensor p = z - quotient(sample_dot(z, tape.read(image_)), tape.read(curvature_)) * tape.read(direction_);
  const Tensor q = a(p);
  const Tensor curvature = sample_dot(p, q);
  const Tensor slope = sample_dot(p, r);
  const Tensor step = quotient(slope, curvature);
  const Tensor active = tape.read(active_);
  tape.assign(figures_, concatenate({sample_dot(r, z), step * slope, step * sample_dot(p, load)}, 2));
  tape.assign(x_, tape.read(x_) + where(active, step * p, 0));
  tape.assign(residual_, r - where(active, step * q, 0));
  tape.assign(direction_, p);
  tape.assign(image_, q);
  tape.assign(curvature_, curvature);
}

std::span<const ConjugateGradients::Progress> ConjugateGradients::run(
    Program iteration, FunctionRef<bool(Index sample, const Progress&)> done) {
  std::fill(progress_.begin(), progress_.end(), Progress{});
  std::fill(active_values_.begin(), active_values_.end(), 1);
  for (;;) {
    for (Index sample = 0; sample < std::ssize(progress_); ++sample) {
      if (active_values_[sample] != 0 && done(sample, progress_[sample])) active_values_[sample] = 0;
    }
    if (std::count(active_values_.begin(), active_values_.end(), 1) == 0) return progress_;
    active_.write(active_values_);
    engine_->run(iteration);
    figures_.read(figure_values_);
    for (Index sample = 0; sample < std::ssize(progress_); ++sample) {
      if (active_values_[sample] == 0) continue;
      Progress& progress = progress_[sample];
      ++progress.iterations;
      progress.residual = std::sqrt(std::abs(figure_values_[3 * sample]));
      progress.energy += figure_values_[3 * sample + 1];
      progress.work += figure_values_[3 * sample + 2];
    }
  }
}

}  // namespace fempinn::detail
