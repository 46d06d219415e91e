#include <fempinn/host/text.hpp>

#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/solve/results/reports.hpp>

namespace fempinn::host {

std::string bytes_text(std::size_t bytes) { return detail::bytes_text(bytes); }
std::string counted(Index count, const char* noun) { return detail::counted(count, noun); }
std::string vector_text(const std::array<double, 3>& vector) { return detail::vector_text(vector); }

std::string failure_text(std::span<const FailedSample> failed, Index written) {
  return detail::failure_text(failed, written);
}

std::string canonical_name(std::string_view name) { return detail::canonical_name(name); }

std::string nearest_name(std::string_view word, std::span<const std::string> names) {
  return detail::nearest_name(word, names);
}

std::string suggestion(std::string_view word, std::span<const std::string> names) {
  return detail::suggestion(word, names);
}

}  // namespace fempinn::host
