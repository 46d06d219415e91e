#include <fempinn/surrogates/inverse/bulk_response.hpp>

#include <algorithm>
#include <numeric>

namespace fempinn::detail {
namespace {

/// The stated ratio counts as a measurement with this standard deviation, which spans common solids.
constexpr double stated_poisson_deviation = 0.1;
constexpr double least_poisson = -0.9;
constexpr double largest_poisson = 0.499;

/// The product is zero if the direction is empty.
double product_along(std::span<const double> direction, std::span<const double> values) {
  return std::inner_product(direction.begin(), direction.end(), values.begin(), 0.0);
}

/// The multiple of the direction that is nearest to the values.
double nearest_multiple(std::span<const double> direction, std::span<const double> values) {
  const double square = values.empty() ? 0 : product_along(direction, direction);
  return square > 0 ? product_along(direction, values) / square : 0;
}

/// Returns the multiple that it took out.
double remove_direction(std::span<const double> direction, std::span<double> values) {
  const double multiple = nearest_multiple(direction, values);
  for (std::size_t k = 0; k < std::min(direction.size(), values.size()); ++k) values[k] -= multiple * direction[k];
  return multiple;
}

}  // namespace

BulkResponse::BulkResponse(std::vector<double> by_level, std::vector<double> by_poisson)
    : by_level_(std::move(by_level)),
      by_poisson_(std::move(by_poisson)),
      overlap_(remove_direction(by_level_, by_poisson_)) {}

BulkResponse::Step BulkResponse::step(std::span<const double> residual, double poisson, double stated) const {
  Step step{.level = nearest_multiple(by_level_, residual)};
  step.gain = step.level * product_along(by_level_, residual);
  if (!by_poisson_.empty()) {
    constexpr double prior = 1 / (stated_poisson_deviation * stated_poisson_deviation);
    const double curvature = product_along(by_poisson_, by_poisson_) + prior;
    const double wanted = poisson + (product_along(by_poisson_, residual) + prior * (stated - poisson)) / curvature;
    // The stiffness is singular at 0.5, so one step covers only part of the way there.
    const double highest = std::min(std::max(largest_poisson, stated), poisson + 0.8 * (0.5 - poisson));
    step.poisson = std::clamp(wanted, std::min(least_poisson, stated), highest) - poisson;
    step.level -= overlap_ * step.poisson;
    step.gain += curvature * step.poisson * step.poisson;
  }
  step.level = std::clamp(step.level, -1.0, 1.0);
  return step;
}

void BulkResponse::project(std::span<double> values) const {
  remove_direction(by_level_, values);
  remove_direction(by_poisson_, values);
}

}  // namespace fempinn::detail
