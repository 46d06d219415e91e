#pragma once

#include <cmath>
#include <string>

namespace fempinn {

/// A named number of a problem. It is uniform in its range, or in its logarithm.
struct Parameter {
  std::string name;
  double low = 0, high = 1;
  bool is_logarithmic = false;

  /// The value that lies this share of the way through the range.
  double at(double share) const {
    if (share == 1) return high;
    return is_logarithmic ? low * std::pow(high / low, share) : low + share * (high - low);
  }
  double share_of(double value) const {
    return is_logarithmic ? std::log(value / low) / std::log(high / low) : (value - low) / (high - low);
  }
  /// The derivative of a value with respect to its share.
  double span_at(double value) const { return is_logarithmic ? value * std::log(high / low) : high - low; }
};

}  // namespace fempinn
