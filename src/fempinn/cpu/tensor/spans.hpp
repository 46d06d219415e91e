// The vector code of a fused loop: one opcode, or one reduction, over a span of values.
#pragma once

#include <array>

#include <fempinn/autodiff/loop.hpp>

namespace fempinn::detail::cpu {

/// The widest vector. A map may read and write on to the next multiple of this.
inline constexpr Index granule_bytes = 64;

/// result[i] = opcode(a[i], b[i], c[i]). An operand whose bit is set in `uniform` is a single value. The result may
/// be the very memory of an operand, and a value's bits do not depend on its place.
using SpanMap = void (*)(const void* a, const void* b, const void* c, void* result, Index count, unsigned uniform);

/// Both add to totals, or maximise them, and read no further than they must.
struct SpanReduction {
  /// totals[i] takes values[i].
  void (*each)(const void* values, Index count, double* totals);
  /// totals[r] takes all of row r.
  void (*rows)(const void* values, Index rows, Index width, double* totals);
};

struct SpanFunctions {
  std::array<SpanMap, opcode_count> maps;  ///< The maps for `load` and `constant` copy their operand.
  SpanReduction sum, max;

  SpanMap map(Opcode opcode) const { return maps[static_cast<std::size_t>(opcode)]; }
  const SpanReduction& of(Reduction reduction) const { return reduction == Reduction::max ? max : sum; }
};

/// For float32 or float64, in the best instruction set that this CPU has.
const SpanFunctions& span_functions(DType dtype);

/// What a reduction starts from, and how it takes a value.
constexpr double identity_of(Reduction reduction) { return reduction == Reduction::max ? -HUGE_VAL : 0; }
constexpr Opcode opcode_of(Reduction reduction) { return reduction == Reduction::max ? Opcode::maximum : Opcode::add; }

}  // namespace fempinn::detail::cpu
