// A fused chain: a short program of opcodes, run at every point of a box of indices. It is plain data, so each back end
// runs any chain with one precompiled kernel.
#pragma once

#include <cmath>
#include <cstdint>

#include <fempinn/core/portable.hpp>
#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

enum class Opcode : std::uint8_t {
  load,      ///< The value of input `a`, converted to the loop's type.
  constant,  ///< `value`.
  // These read register a:
  negate,
  abs,
  sqrt,
  exp,
  log,
  sin,
  cos,
  tanh,
  sigmoid,
  // These read registers a and b:
  add,
  subtract,
  multiply,
  divide,
  power,
  maximum,
  minimum,
  less,
  equal,
  // This reads registers a, b and c:
  select,
};
inline constexpr int opcode_count = static_cast<int>(Opcode::select) + 1;

const char* name_of(Opcode opcode);

/// How many registers an opcode reads.
FEMPINN_PORTABLE constexpr int arity(Opcode opcode) {
  return opcode < Opcode::negate ? 0 : opcode < Opcode::add ? 1 : opcode < Opcode::select ? 2 : 3;
}

/// The meaning of each opcode that reads registers.
template <class Real>
FEMPINN_PORTABLE Real evaluate(Opcode opcode, Real a, Real b, Real c) {
  // clang-format off
  switch (opcode) {
    case Opcode::negate:   return -a;
    case Opcode::abs:      return std::fabs(a);
    case Opcode::sqrt:     return std::sqrt(a);
    case Opcode::exp:      return std::exp(a);
    case Opcode::log:      return std::log(a);
    case Opcode::sin:      return std::sin(a);
    case Opcode::cos:      return std::cos(a);
    case Opcode::tanh:     return std::tanh(a);
    case Opcode::sigmoid:  return 1 / (1 + std::exp(-a));
    case Opcode::add:      return a + b;
    case Opcode::subtract: return a - b;
    case Opcode::multiply: return a * b;
    case Opcode::divide:   return a / b;
    case Opcode::power:    return std::pow(a, b);
    case Opcode::maximum:  return a > b || std::isnan(a) ? a : b;
    case Opcode::minimum:  return a < b || std::isnan(a) ? a : b;
    case Opcode::less:     return a < b ? 1 : 0;
    case Opcode::equal:    return a == b ? 1 : 0;
    case Opcode::select:   return a != 0 ? b : c;
    default:               return a;
  }
  // clang-format on
}

enum class Reduction : std::uint8_t { none, sum, max };

/// At each point of the box `extents`, the instructions run in order, and the last one's result is stored (or summed,
/// or maximised) at the point's place in the output.
///
/// Axes of extent 1 are dropped and neighbours that every array walks as one are merged; rank is at least 1. Without
/// a reduction the output may be the very memory of inputs that are walked just as it is, so read a point before
/// writing it.
struct Loop {
  static constexpr int max_inputs = 8;
  static constexpr int max_instructions = 64;
  static constexpr int max_registers = 12;

  struct Input {
    DType dtype;
    Index offset;                    ///< In values.
    Index strides[Shape::max_rank];  ///< In values; 0 where the input is broadcast.
  };

  /// `result` may be one of the registers read.
  struct Instruction {
    Opcode opcode;
    std::uint8_t result, a, b, c;
    double value;
  };

  DType dtype;         ///< The type of the registers.
  DType output_dtype;  ///< Values are converted as they are stored.
  Reduction reduction;
  int rank;
  Index extents[Shape::max_rank];
  Index output_strides[Shape::max_rank];  ///< Dense and row-major over the kept axes, 0 along the reduced ones.
  int input_count;
  Input inputs[max_inputs];
  int register_count;
  int instruction_count;
  Instruction instructions[max_instructions];
};

}  // namespace fempinn::detail
