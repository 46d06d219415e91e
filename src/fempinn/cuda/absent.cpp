// All of the CUDA back end, in a build that did not find the toolkit.
#include <fempinn/core/fail.hpp>
#include <fempinn/cuda/backend.hpp>

namespace fempinn::detail {
namespace {

[[noreturn]] void fail_without_cuda() { fail(Failure::device, "this build of fempinn has no CUDA back end"); }

}  // namespace

bool has_gpu() { return false; }

std::uint64_t gpu_identity() { fail_without_cuda(); }

std::shared_ptr<Backend> cuda_backend(const CudaOptions& /*options*/) { fail_without_cuda(); }

std::shared_ptr<Backend> cuda_planner(const std::string& /*description_file*/, const CudaOptions& /*options*/) {
  fail_without_cuda();
}

std::string describe_gpu() { fail_without_cuda(); }

}  // namespace fempinn::detail
