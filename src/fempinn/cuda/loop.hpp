#pragma once

#include <functional>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/cuda/kernels.hpp>

namespace fempinn::detail::cuda {

std::unique_ptr<Kernel> loop_kernel(const Loop& loop, const Gpu& gpu, std::size_t workspace_cap = 0);

/// Gives an empty loop the program that copies this input.
void read_one_input(Loop& loop, const Loop::Input& input);

/// For a reduction with too few results to fill a GPU. `start` shares out the terms, and writes a result for each
/// share, [shares, size] of type `partial`, to its Buffers' output. The kernel then joins them.
struct SharedReduction {
  Index shares, size;
  DType partial, output;
  Reduction reduction = Reduction::sum;
};
std::unique_ptr<Kernel> shared_reduction_kernel(const SharedReduction& layout, const Gpu& gpu,
                                                std::function<void(const Buffers&)> start);

}  // namespace fempinn::detail::cuda
