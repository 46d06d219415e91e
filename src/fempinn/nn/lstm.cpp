#include <fempinn/nn/lstm.hpp>

#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn {

Lstm::Lstm(Parameters& parameters, std::string name, Index inputs, Index hidden) : name_(std::move(name)) {
  if (inputs < 1 || hidden < 1) {
    detail::refuse("layer '{}' has {} inputs and {} hidden units, and needs at least one of each", name_, inputs,
                   hidden);
  }
  const double bound = 1 / std::sqrt(static_cast<double>(hidden));
  input_weight_ = parameters.add(name_ + ".input_weight", {4 * hidden, inputs}, bound);
  recurrent_weight_ = parameters.add(name_ + ".recurrent_weight", {4 * hidden, hidden}, bound);
  bias_ = parameters.add(name_ + ".bias", {4 * hidden}, bound);
}

Tensor Lstm::operator()(const Tensor& sequences) const {
  Tape& tape = sequences.tape();
  const Label label(tape, name_.c_str());
  return detail::lstm(sequences, tape.read(input_weight_), tape.read(recurrent_weight_), tape.read(bias_));
}

}  // namespace fempinn
