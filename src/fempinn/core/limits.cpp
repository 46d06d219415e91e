#include <fempinn/core/limits.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {

void check_sample_count(Index samples, Index values, std::string_view what) {
  if (samples > limits::samples) refuse("{} has {} samples, and the limit is {}", what, samples, limits::samples);
  if (static_cast<double>(samples) * static_cast<double>(values) <= limits::field_values) return;
  refuse("{} has {} samples of {} values, and the limit is {:g} values in all", what, samples, values,
         limits::field_values);
}

void require_memory(double bytes, std::string_view what) {
  if (bytes < 0x1p26) return;  // Not worth asking the kernel.
  const std::size_t available = available_host_bytes();
  if (bytes <= static_cast<double>(available)) return;
  fail(Failure::memory, "{} would take {} of memory, but only {} is free", what,
       bytes_text(static_cast<std::size_t>(std::min(bytes, 0x1p63))), bytes_text(available));
}

}  // namespace fempinn::detail
