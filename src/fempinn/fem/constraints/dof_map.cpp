#include <fempinn/fem/constraints/dof_map.hpp>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/layout.hpp>

namespace fempinn::detail {
namespace {

SparseMatrix dependent_rows(const Elimination& elimination) {
  SparseMatrix matrix;
  for (Index dof = 0; dof < std::ssize(elimination.free()); ++dof) {
    if (const Elimination::Dependent* row = elimination.dependent(dof)) {
      for (const Equation::Term& term : row->terms) {
        matrix.pattern.columns.push_back(static_cast<std::int32_t>(term.dof));
        matrix.weights.push_back(term.coefficient);
      }
    }
    matrix.pattern.end_row();
  }
  return matrix;
}

Tensor plus_mapped(const SparseMap& map, const Tensor& x) {
  return x + reshape(map(reshape(x, {x.shape()[0], -1, 1})), x.shape());
}

}  // namespace

DofMap::DofMap(Engine& engine, std::shared_ptr<const Elimination> elimination)
    : elimination_(std::move(elimination)),
      free_(engine.variable("free unknowns", Role::solver, {1, std::ssize(elimination_->free()) / 3, 3},
                            DType::float32)) {
  const std::shared_ptr<const Elimination> own = elimination_;
  engine.defer([own, free = free_] { free.write(std::vector<float>(own->free().begin(), own->free().end())); },
               free_.type().bytes());
  if (is_plain()) return;
  SparseSize size{free_.shape().size(), free_.shape().size(), 0};
  for (const Elimination::Dependent& row : own->dependents()) size.entries += std::ssize(row.terms);
  for (const DType dtype : {DType::float32, DType::float64}) {
    to_dependents_[dtype == DType::float64] = {engine, "constraints", Role::solver,
                                               size,   dtype,         [own] { return dependent_rows(*own); }};
  }
}

Tensor DofMap::free(Tape& tape, DType dtype) const { return cast(tape.read(free_), dtype); }

Tensor DofMap::follow(const Tensor& v) const {
  return is_plain() ? v : plus_mapped(to_dependents_[v.dtype() == DType::float64], v);
}

Tensor DofMap::constrain(const Tensor& v, const Tensor& prescribed) const {
  return follow(where(free(v.tape(), v.dtype()), v, prescribed));
}

Tensor DofMap::reduce(const Tensor& forces) const {
  const Tensor mask = free(forces.tape(), forces.dtype());
  return mask *
         (is_plain() ? forces : plus_mapped(to_dependents_[forces.dtype() == DType::float64].transposed(), forces));
}

}  // namespace fempinn::detail
