#include <fempinn/core/wording.hpp>

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

namespace fempinn::detail {

std::string counted(Index count, const char* noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string vector_text(const std::array<double, 3>& vector) {
  const double largest = std::max({std::abs(vector[0]), std::abs(vector[1]), std::abs(vector[2])});
  const auto shown = [&](int axis) { return std::abs(vector[axis]) <= 1e-7 * largest ? 0 : vector[axis]; };
  return fmt::format("({:.6g}, {:.6g}, {:.6g})", shown(0), shown(1), shown(2));
}

}  // namespace fempinn::detail
