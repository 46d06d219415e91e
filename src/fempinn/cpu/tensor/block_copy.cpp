#include <fempinn/cpu/tensor/block_copy.hpp>

#include <cstring>
#include <type_traits>

namespace fempinn::detail::cpu {
namespace {

/// Rows at least this long go in pieces of this many values, which the compiler makes one vector move.
constexpr Index copy_piece = 4;

template <Index stride, class From, class To>
void copy_rows_in_pieces(const From* source, To* target, const Block& block) {
  const auto piece = [](const From* __restrict from, To* __restrict to) {
    for (Index i = 0; i < copy_piece; ++i) to[i] = static_cast<To>(from[i * stride]);
  };
  const Index last = block.columns - copy_piece;
  for (Index row = 0; row < block.rows; ++row, source += block.source_row, target += block.target_row) {
    for (Index column = 0; column < last; column += copy_piece) piece(source + column * stride, target + column);
    piece(source + last * stride, target + last);
  }
}

template <class From, class To>
void copy_strided(const From* source, Index source_stride, To* target, Index target_stride, Index count) {
#pragma GCC unroll 4
  for (Index i = 0; i < count; ++i) target[i * target_stride] = static_cast<To>(source[i * source_stride]);
}

template <class From, class To>
void copy_block(const void* source_bytes, void* target_bytes, Block block) {
  const auto* source = static_cast<const From*>(source_bytes);
  auto* target = static_cast<To*>(target_bytes);
  if (block.columns == 1) block.source_column = block.source_row;
  if (block.target_row == block.columns && block.source_row == block.columns * block.source_column) {
    block = {1, block.rows * block.columns, 0, block.source_column, 0};
  }

  if (std::is_same_v<From, To> && block.source_column == 1 && block.columns >= 8 * copy_piece) {
    for (Index row = 0; row < block.rows; ++row) {
      std::memcpy(target + row * block.target_row, source + row * block.source_row, block.columns * sizeof(To));
    }
  } else if (block.source_column == 1 && block.columns >= copy_piece) {
    copy_rows_in_pieces<1>(source, target, block);
  } else if (block.source_column == 0 && block.columns >= copy_piece) {
    copy_rows_in_pieces<0>(source, target, block);
  } else if (block.columns > block.rows) {
    for (Index row = 0; row < block.rows; ++row) {
      copy_strided(source + row * block.source_row, block.source_column, target + row * block.target_row, 1,
                   block.columns);
    }
  } else {
    for (Index column = 0; column < block.columns; ++column) {
      copy_strided(source + column * block.source_column, block.source_row, target + column, block.target_row,
                   block.rows);
    }
  }
}

template <class From>
BlockCopy block_copy_from(DType to) {
  if (to == DType::float32) return copy_block<From, float>;
  return to == DType::float64 ? copy_block<From, double> : copy_block<From, std::int32_t>;
}

}  // namespace

BlockCopy block_copy(DType from, DType to) {
  if (from == DType::float32) return block_copy_from<float>(to);
  return from == DType::float64 ? block_copy_from<double>(to) : block_copy_from<std::int32_t>(to);
}

}  // namespace fempinn::detail::cpu
