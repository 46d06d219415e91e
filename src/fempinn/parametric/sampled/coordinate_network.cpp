#include <fempinn/parametric/sampled/coordinate_network.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// These are part of the file format. Newton's method follows the network, so a larger one gains little.
constexpr Index hidden_layers = 3, hidden_width = 96;

}  // namespace

CoordinateNetwork::CoordinateNetwork(Engine& engine, const Problem& problem, const SampledBasis& basis, Index batch,
                                     DType dtype)
    : problem_(problem),
      weights_(engine, dtype, problem.base.settings.seed),
      inputs_(engine.variable("parameters", Role::data, {batch, std::ssize(problem.parameters)}, dtype)),
      scales_(engine.variable("scales of the coordinates", Role::weights, {1, basis.size()}, dtype)),
      shares_(problem.parameters.size()) {
  for (Index k = 0; k < hidden_layers; ++k) {
    layers_.emplace_back(weights_, fmt::format("layer{}", k), k == 0 ? std::ssize(shares_) : hidden_width, hidden_width,
                         LinearOptions{.gain = 2});
  }
  layers_.emplace_back(weights_, "coordinates", hidden_width, basis.size(), LinearOptions{.gain = 0});
  scales_.write(span_of(basis.scales));
  if (basis.network.size() == 0) return;
  if (basis.network.size() != weights_.size()) refuse("{}: the network does not fit the problem", problem.base.name);
  engine.defer([this, &basis] {
    Index at = 0;
    for (const Variable& weight : weights()) {
      weight.write(span_of(basis.network.segment(at, weight.shape().size())));
      at += weight.shape().size();
    }
  });
}

DenseVector CoordinateNetwork::read_weights() const {
  DenseVector values(weights_.size());
  Index at = 0;
  for (const Variable& weight : weights()) {
    weight.read(span_of(values.segment(at, weight.shape().size())));
    at += weight.shape().size();
  }
  return values;
}

void CoordinateNetwork::load(Index slot, std::span<const double> point) {
  for (std::size_t k = 0; k < point.size(); ++k) shares_[k] = 2 * problem_.parameters[k].share_of(point[k]) - 1;
  inputs_.write(shares_, slot * std::ssize(shares_));
}

Tensor CoordinateNetwork::operator()(Tape& tape) const {
  Tensor values = tape.read(inputs_);
  for (Index k = 0; k < hidden_layers; ++k) values = silu(layers_[k](values));
  return tape.read(scales_) * layers_.back()(values);
}

}  // namespace fempinn::detail
