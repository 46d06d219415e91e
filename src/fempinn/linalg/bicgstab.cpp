#include <fempinn/linalg/bicgstab.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

Bicgstab::Bicgstab(Engine& engine, const Shape& shape, LinearMap a, LinearMap m, const Variable& b,
                   const Variable& guess)
    : engine_(engine),
      x_(engine.variable("unsymmetric iterate", Role::solver, shape, DType::float64)),
      residual_(engine.variable("unsymmetric residual", Role::solver, shape, DType::float64)),
      shadow_(engine.variable("shadow residual", Role::solver, shape, DType::float64)),
      direction_(engine.variable("unsymmetric direction", Role::solver, shape, DType::float64)),
      squared_norm_(engine.variable("residual's norm", Role::solver, {1, 1, 1}, DType::float64)) {
  start_ = engine.record("unsymmetric start", [&](Tape& tape) {
    const Tensor load = tape.read(b), x = tape.read(guess), r = load - a(x);
    tape.assign(x_, x);
    tape.assign(residual_, r);
    tape.assign(direction_, r);
    tape.assign(shadow_, m(r));
    tape.assign(squared_norm_, sample_dot(load, m(load)));
  });
  iterate_ = engine.record("biconjugate gradients", [&](Tape& tape) {
    const auto quotient = [](const Tensor& top, const Tensor& bottom) { return where(bottom, top / bottom, 0); };
    const Tensor r = tape.read(residual_), shadow = tape.read(shadow_), p = tape.read(direction_);
    const Tensor mp = m(p), v = a(mp), pivot = sample_dot(shadow, v), alpha = quotient(sample_dot(shadow, r), pivot);
    const Tensor s = r - alpha * v, ms = m(s), t = a(ms), omega = quotient(sample_dot(t, ms), sample_dot(t, m(t)));
    const Tensor next = s - omega * t, beta = quotient(sample_dot(shadow, next), pivot * omega);
    tape.assign(x_, tape.read(x_) + alpha * mp + omega * ms);
    tape.assign(residual_, next);
    tape.assign(direction_, next + beta * (p - omega * v));
    tape.assign(squared_norm_, sample_dot(s, ms));
  });
}

bool Bicgstab::solve(double reduction, int most_iterations, int& products) {
  engine_.run(start_);
  const double goal = reduction * reduction * squared_norm_.item();
  for (int iteration = 0; iteration < most_iterations; ++iteration) {
    engine_.run(iterate_);
    products += 2;
    const double reached = squared_norm_.item();
    if (reached <= goal || !std::isfinite(reached)) return reached <= goal;
  }
  return false;
}

}  // namespace fempinn::detail
