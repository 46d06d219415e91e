#pragma once

#include <memory>

#include <fempinn/autodiff/backend.hpp>

namespace fempinn::detail {

struct CpuOptions {
  int threads = 0;  ///< 0 for every core that the process may use.
  /// Runs the plain kernels that compute in float64, against which all others are checked.
  bool reference = false;
  /// Fills memory with NaN before its first write and after its last read, and hides it from AddressSanitizer.
  bool checking = false;
  std::span<std::byte> arena;  ///< Aligned memory that the caller lends, or empty.
};

std::shared_ptr<Backend> cpu_backend(const CpuOptions& options = {});

}  // namespace fempinn::detail
