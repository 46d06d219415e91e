#pragma once

#include <memory>
#include <type_traits>

#include <cuda_runtime_api.h>

namespace fempinn::detail::cuda {

/// Throws unless the call succeeded. `doing` completes "CUDA failed while ...".
void check(cudaError_t status, const char* doing);

/// Owns a handle of the runtime. A failure to release one has nobody left to hear of it.
template <class Handle, cudaError_t (*release)(Handle)>
struct Release {
  void operator()(Handle handle) const { static_cast<void>(release(handle)); }
};
template <class Handle, cudaError_t (*release)(Handle)>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release<Handle, release>>;

}  // namespace fempinn::detail::cuda
