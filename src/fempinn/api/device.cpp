#include <fempinn/api/device.hpp>

#include <fempinn/core/fail.hpp>
#include <fempinn/cpu/backend.hpp>

namespace fempinn {

std::shared_ptr<Backend> open_backend(const Settings& settings, Purpose /*purpose*/, const Observer& /*observer*/) {
  if (settings.device == Device::cuda) detail::fail(Failure::device, "this build has no CUDA back end");
  return cpu_backend({.threads = settings.threads});
}

std::string describe_device() { detail::fail(Failure::device, "this build has no CUDA back end"); }

}  // namespace fempinn
