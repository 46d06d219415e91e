// A program as a CUDA graph. It is captured from one stream, but each call waits only for the earlier ones whose memory
// it shares, so the many small kernels of a step (an optimiser's, say) run beside each other.
#pragma once

#include <memory>
#include <vector>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/cuda/stream.hpp>

namespace fempinn::detail::cuda {

/// Has a kernel remember the sizes of its operands, which capture_graph needs.
std::unique_ptr<Kernel> with_footprint(std::unique_ptr<Kernel> kernel, const KernelRequest& request);

/// Every call's kernel comes from with_footprint. With `spoil`, dead memory is filled with NaN.
std::unique_ptr<Executable> capture_graph(std::vector<KernelCall> calls, const Stream& stream, bool spoil);

}  // namespace fempinn::detail::cuda
