#include <fempinn/nn/convolution_layer.hpp>

#include <cmath>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/convolution.hpp>

namespace fempinn {

Convolution::Convolution(Parameters& parameters, std::string name, const ConvolutionOptions& options)
    : name_(std::move(name)), stride_(options.stride) {
  if (options.inputs < 1 || options.outputs < 1) {
    detail::refuse("layer '{}' has {} input and {} output channels, and needs at least one of each", name_,
                   options.inputs, options.outputs);
  }
  if (options.kernel % 2 != 1) {
    detail::refuse("layer '{}' has a kernel of {}, which must be odd and positive", name_, options.kernel);
  }
  const Shape shape{options.outputs, options.kernel, options.kernel, options.kernel, options.inputs};
  const double bound = options.gain / std::sqrt(static_cast<double>(shape.inner(0)));
  weight_ = parameters.add(name_ + ".weight", shape, bound);
  if (options.bias) bias_ = parameters.add(name_ + ".bias", {options.outputs}, bound);
}

Tensor Convolution::operator()(const Tensor& image, const Tensor& support) const {
  Tape& tape = image.tape();
  const Label label(tape, name_.c_str());
  const Tensor weight = tape.read(weight_);
  return convolve(image, weight, bias_ ? tape.read(bias_) : Tensor(), stride_, support);
}

Tensor Convolution::activated(const Tensor& image, const Tensor& support) const {
  const Label label(image.tape(), name_.c_str());
  return silu((*this)(image, support));
}

}  // namespace fempinn
