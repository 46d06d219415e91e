// The stiffness or the conductivity of a linear element, as a symmetric matrix.
#pragma once

#include <array>
#include <cstdint>

#include <fempinn/core/portable.hpp>

namespace fempinn::detail {

/// Each class of law has kernels of its own.
enum class LawClass : std::int32_t { isotropic, anisotropic, conduction };

inline constexpr int tensor_entries = 21;

/// The lower triangle of a 6 x 6 matrix, by rows, in the order of the strains.
using UnitTensor = std::array<double, tensor_entries>;

FEMPINN_PORTABLE constexpr int tensor_place(int i, int j) { return i >= j ? i * (i + 1) / 2 + j : j * (j + 1) / 2 + i; }

/// A scalar unknown is the first of its node's three degrees of freedom, and the other two stay at zero. Its gradient
/// is then these three strains, and what serves a displacement serves it too.
inline constexpr std::array<int, 3> gradient_slots{0, 3, 5};

}  // namespace fempinn::detail
