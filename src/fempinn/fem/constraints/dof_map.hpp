#pragma once

#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/linalg/sparse.hpp>

namespace fempinn::detail {

/// u = P v + g on a tape, for vectors [B, N, 3] in either precision. With plain supports each map is one multiply.
class DofMap {
 public:
  DofMap(Engine& engine, std::shared_ptr<const Elimination> elimination);

  const Elimination& elimination() const { return *elimination_; }
  bool is_plain() const { return elimination_->dependents().empty(); }

  /// [1, N, 3]: 1 at the free degrees of freedom, and 0 at all others.
  Tensor free(Tape& tape, DType dtype) const;
  /// P v, where v is zero but at the free degrees of freedom. It may also have prescribed values at the held ones, and
  /// the offsets at the dependent ones.
  Tensor follow(const Tensor& v) const;
  /// P v + g, from the free values of v, and those prescribed values and offsets.
  Tensor constrain(const Tensor& v, const Tensor& prescribed) const;
  /// P^T f, which is zero but at the free degrees of freedom.
  Tensor reduce(const Tensor& forces) const;

 private:
  std::shared_ptr<const Elimination> elimination_;
  Variable free_;
  std::array<SparseMap, 2> to_dependents_;  ///< In float32 and float64.
};

}  // namespace fempinn::detail
