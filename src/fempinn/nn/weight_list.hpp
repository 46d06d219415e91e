// What the optimisers do with a list of weights.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/tape.hpp>
#include <fempinn/nn/state_archive.hpp>

namespace fempinn::detail {

/// These refuse an empty list, an empty weight, weights of two types, and gradients that do not match the weights.
void check_weights(std::span<const Variable> weights);
void check_gradients(std::span<const Variable> weights, std::span<const Tensor> gradients);

/// `flat_join` makes one vector, of `total_size` values, from tensors shaped as the weights. `split_like` undoes it.
Index total_size(std::span<const Variable> weights);
Tensor flat_join(std::span<const Tensor> tensors);
std::vector<Tensor> split_like(const Tensor& flat, std::span<const Variable> weights);

/// Archives a variable [..., total_size] in a piece for each weight, under `prefix` and the weight's name.
void archive_by_weight(StateArchive& archive, const std::string& prefix, const Variable& flat,
                       std::span<const Variable> weights);

}  // namespace fempinn::detail
