#pragma once

#include <algorithm>
#include <cstdint>

#include <fempinn/core/shape.hpp>
#include <fempinn/physics/law.hpp>

namespace fempinn {

/// The law of each element of a mesh, with the values of its fields. All are for a scalar, or all for a displacement.
struct ElementLaws {
  std::vector<Law> list;
  /// [E, K], or [K] for all elements, where K is the most fields that any law has.
  std::vector<double> fields;
  /// [E]: places in `list`. It may be empty if there is one law. Stresses are never averaged between two entries.
  std::vector<std::int32_t> of_element;
  /// For the library's own use: [E], the Young's modulus or the conductivity that each element's law has at rest.
  std::vector<double> moduli;

  explicit operator bool() const { return !list.empty(); }
  Index field_count() const {
    std::size_t count = 0;
    for (const Law& law : list) count = std::max(count, law.declaration().fields.size());
    return static_cast<Index>(count);
  }
};

}  // namespace fempinn
