#include <fempinn/nn/weight_list.hpp>

#include <fempinn/autodiff/layout.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

void check_weights(std::span<const Variable> weights) {
  if (weights.empty()) refuse("an optimiser needs at least one weight");
  for (const Variable& weight : weights) {
    if (weight.shape().size() == 0) refuse("the weight '{}' has no values", weight.name());
    if (weight.dtype() == weights[0].dtype()) continue;
    refuse("an optimiser's weights must share a type, but '{}' is {} and '{}' is {}", weights[0].name(),
           name_of(weights[0].dtype()), weight.name(), name_of(weight.dtype()));
  }
}

void check_gradients(std::span<const Variable> weights, std::span<const Tensor> gradients) {
  if (gradients.size() != weights.size()) {
    refuse("the optimiser has {} weights, but was given {} gradients", weights.size(), gradients.size());
  }
  for (std::size_t k = 0; k < weights.size(); ++k) {
    if (gradients[k].shape() == weights[k].shape()) continue;
    refuse("the weight '{}' is {}, but its gradient is {}", weights[k].name(), weights[k].shape().text(),
           gradients[k].shape().text());
  }
}

Index total_size(std::span<const Variable> weights) {
  Index size = 0;
  for (const Variable& weight : weights) size += weight.shape().size();
  return size;
}

Tensor flat_join(std::span<const Tensor> tensors) {
  std::vector<Tensor> parts;
  parts.reserve(tensors.size());
  for (const Tensor& tensor : tensors) parts.push_back(reshape(tensor, {-1}));
  return concatenate(parts, 0);
}

std::vector<Tensor> split_like(const Tensor& flat, std::span<const Variable> weights) {
  std::vector<Tensor> parts;
  Index first = 0;
  for (const Variable& weight : weights) {
    const Index end = first + weight.shape().size();
    parts.push_back(reshape(slice(flat, 0, first, end), weight.shape()));
    first = end;
  }
  return parts;
}

void archive_by_weight(StateArchive& archive, const std::string& prefix, const Variable& flat,
                       std::span<const Variable> weights) {
  const Index total = flat.shape()[-1];
  Index first = 0;
  for (const Variable& weight : weights) {
    archive.part(prefix + weight.name(), flat, {first, weight.shape().size(), flat.shape().size() / total, total});
    first += weight.shape().size();
  }
}

}  // namespace fempinn::detail
