#include <fempinn/linalg/direct_solve.hpp>

#include <algorithm>

#include <fempinn/autodiff/layout.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/linalg/cholesky.hpp>

namespace fempinn::detail {
namespace {

/// A row is a pair of slots, which fills most of a vector register, and a column is one slot.
constexpr BlockMatrix::Block factor_block{6, 3};

void append_slots(Pattern& pattern, Index begin, Index end) {
  for (Index slot = begin; slot < end; ++slot) pattern.columns.push_back(static_cast<std::int32_t>(slot));
}

Pattern forward_pattern(const Dissection& dissection, Index level) {
  const std::span<const std::int32_t> supernodes = dissection.levels[level];
  Pattern pairs;
  for (const Index supernode : supernodes) {
    std::int32_t previous = -1;
    for (const std::int32_t slot : dissection.boundaries[supernode]) {
      if (slot / 2 != previous) pairs.columns.push_back(previous = slot / 2);
    }
    pairs.end_row();
  }
  const Pattern sources = pairs.transposed(dissection.slot_count() / 2);
  Pattern pattern;
  for (Index pair = 0; pair < sources.rows(); ++pair) {
    for (const Index k : sources[pair]) {
      append_slots(pattern, dissection.firsts[supernodes[k]], dissection.firsts[supernodes[k] + 1]);
    }
    pattern.end_row();
  }
  return pattern;
}

/// Sets one half of a 6 x 3 block, stored by columns, to `sign` times a tile or its transpose.
void put_tile(const Cholesky::Tile& tile, bool transposed, double sign, double* half) {
  for (int j = 0; j < 3; ++j) {
    for (int i = 0; i < 3; ++i) half[6 * j + i] = sign * (transposed ? tile(j, i) : tile(i, j));
  }
}

}  // namespace

DirectSolve::DirectSolve(Engine& engine, Dissection dissection, DType dtype) : dissection_(std::move(dissection)) {
  const Index slots = dissection_.slot_count();
  if (slots == 0) return;
  triples_ = engine.variable("elimination order", Role::solver, {slots}, DType::int32);
  slots_ = engine.variable("elimination places", Role::solver, {std::ssize(dissection_.slots)}, DType::int32);

  // The supernodes of the last level have no boundary.
  const Index levels = dissection_.levels.rows() - 1;
  for (Index level = 0; level < levels; ++level) steps_.push_back({Step::Kind::forward, level});
  steps_.push_back({Step::Kind::lower});
  steps_.push_back({Step::Kind::upper});
  for (Index level = levels - 1; level >= 0; --level) steps_.push_back({Step::Kind::backward, level});
  for (Step& step : steps_) {
    const Pattern pattern = pattern_of(step);
    step.matrix = {engine, "Cholesky factor", {slots / 2, slots, pattern.entries()}, factor_block, dtype};
    scratch_bytes_ = std::max(scratch_bytes_, 3 * pattern.bytes() + step.matrix.write_bytes());
  }
  scratch_bytes_ += Cholesky::bytes(dissection_);
}

double DirectSolve::bytes(const FactorCost& cost, DType dtype) {
  return cost.values * (2.3 * static_cast<double>(size_of(dtype)) + 1.2 * sizeof(double));
}

Pattern DirectSolve::pattern_of(const Step& step) const {
  if (step.kind == Step::Kind::forward) return forward_pattern(dissection_, step.level);
  const std::span<const std::int32_t> level = dissection_.levels[step.level];
  Pattern pattern;
  for (Index slot = 0; slot < dissection_.slot_count(); slot += 2) {
    const std::int32_t supernode = dissection_.owners[slot];
    if (step.kind == Step::Kind::lower) {
      append_slots(pattern, dissection_.firsts[supernode], slot + 2);
    } else if (step.kind == Step::Kind::upper) {
      append_slots(pattern, slot, dissection_.firsts[supernode + 1]);
    } else if (std::binary_search(level.begin(), level.end(), supernode)) {
      const std::span<const std::int32_t> boundary = dissection_.boundaries[supernode];
      pattern.columns.insert(pattern.columns.end(), boundary.begin(), boundary.end());
    }
    pattern.end_row();
  }
  return pattern;
}

void DirectSolve::factorise(const Grid& grid, RowSource matrix, ThreadPool& pool) const {
  if (steps_.empty()) return;
  triples_.write(dissection_.triples);
  slots_.write(dissection_.slots);
  const Cholesky factor(dissection_, grid, matrix, pool);
  for (const Step& step : steps_) {
    const Pattern pattern = pattern_of(step);
    const bool transposed = step.is_transposed();
    const double sign = step.subtracts() ? -1 : 1;
    step.matrix.write(pattern, pool, [&](Index pair, double* block) {
      for (const Index column : pattern[pair]) {
        for (Index half = 0; half < 2; ++half) {
          const Index i = transposed ? column : 2 * pair + half;
          const Index j = transposed ? 2 * pair + half : column;
          if (const auto tile = factor.tile(i, j)) put_tile(*tile, transposed, sign, block + 3 * half);
        }
        block += 18;
      }
    });
  }
}

Tensor DirectSolve::operator()(const Tensor& forces) const {
  Tape& tape = forces.tape();
  const Index batch = forces.shape()[0];
  if (steps_.empty()) return tape.constant(0, forces.dtype(), forces.shape());
  if (forces.shape()[2] == 1) return slice((*this)(with_zero_axes(forces)), 2, 0, 1);
  Tensor x = gather(reshape(forces, {batch, -1, 3}), 1, tape.read(triples_));
  for (const Step& step : steps_) {
    x = reshape(step.matrix(x, step.subtracts() ? reshape(x, {batch, -1, 6}) : Tensor()), {batch, -1, 3});
  }
  return reshape(gather(x, 1, tape.read(slots_)), forces.shape());
}

}  // namespace fempinn::detail
