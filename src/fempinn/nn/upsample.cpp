#include <fempinn/nn/upsample.hpp>

#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/upsample_operation.hpp>

namespace fempinn {
namespace detail {
namespace {

Tensor upsample_derivative(const Adjoint& adjoint, int /*input*/) {
  return adjoint.gradient.tape().record(upsample_adjoint_operation, {adjoint.gradient}, adjoint.inputs[0].type());
}

}  // namespace

const Operation upsample_operation{"upsample", upsample_derivative};
const Operation upsample_adjoint_operation{"upsample_adjoint"};

}  // namespace detail

Tensor upsample(const Tensor& image, const std::array<Index, 3>& extents) {
  const Shape coarse = image.shape();
  if (coarse.rank() != 5 || coarse.size() == 0 || image.dtype() == DType::int32) {
    detail::refuse("upsample: the image must be floating-point [B, D, H, W, C], not {} {}", name_of(image.dtype()),
                   coarse.text());
  }
  const Shape fine{coarse[0], extents[0], extents[1], extents[2], coarse[4]};
  if (fine[1] < coarse[1] || fine[2] < coarse[2] || fine[3] < coarse[3]) {
    detail::refuse("upsample: {} cannot shrink to {}", coarse.text(), fine.text());
  }
  return image.tape().record(detail::upsample_operation, {image}, {fine, image.dtype()});
}

}  // namespace fempinn
