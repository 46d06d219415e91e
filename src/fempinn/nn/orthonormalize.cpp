#include <fempinn/nn/orthonormalize.hpp>

#include <fempinn/autodiff/tape.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

const Operation orthonormalize_operation{"orthonormalize"};

Tensor orthonormalize(const Tensor& matrices) {
  const Shape shape = matrices.shape();
  if (shape.rank() != 3 || shape[1] != shape[2]) refuse("orthonormalize: needs [B, n, n], not {}", shape.text());
  return matrices.tape().record(orthonormalize_operation, {matrices}, matrices.type());
}

}  // namespace fempinn::detail
