#include <fempinn/physics/large_deformation/element_subset.hpp>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

Tensor element_mean(const Body& body, const Tensor& field) {
  if (field.shape()[3] == 1) return field;
  Tape& tape = field.tape();
  return sum(field * body.point_volumes(Internal(), tape, field.dtype()), 3, Keep::axes) /
         body.volumes(tape, field.dtype());
}

ElementSubset::ElementSubset(const Body& body, const std::function<bool(Index element)>& has) : body_(body) {
  const Index elements = body.element_count();
  for (Index element = 0; element < elements; ++element) count_ += has(element) ? 1 : 0;
  if (count_ == 0 || count_ == elements) return;
  mask_ = body.engine().variable("element kinds", Role::mesh, {elements}, DType::float32);
  const auto fill = [body, has, mask = mask_] {
    std::vector<float> values(body.element_count());
    for (Index element = 0; element < body.element_count(); ++element) values[element] = has(element) ? 1 : 0;
    mask.write(values);
  };
  body.engine().defer(fill, mask_.type().bytes());
}

Tensor ElementSubset::choose(const Tensor& inside, const Tensor& outside) const {
  if (!mask_) return count_ > 0 ? inside : outside;
  return where(cast(inside.tape().read(mask_), inside.dtype()), inside, outside);
}

Tensor ElementSubset::masked(const Tensor& field) const {
  return choose(field, field.tape().constant(0, field.dtype()));
}

Tensor ElementSubset::averaged(const Tensor& field) const {
  return count_ > 0 ? choose(element_mean(body_, field), field) : field;
}

}  // namespace fempinn::detail
