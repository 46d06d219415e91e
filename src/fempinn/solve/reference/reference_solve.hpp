#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include <fempinn/fem/body.hpp>
#include <fempinn/fem/constraints/dof_map.hpp>
#include <fempinn/solve/reference/stiffness_rows.hpp>

namespace fempinn::detail {

class RemainderBound;

enum class SolveMethod { automatic, direct, multigrid };

struct ReferenceOptions {
  /// The least precision to work in. A part too slender for float32 gets float64.
  DType dtype = DType::float32;
  SolveMethod method = SolveMethod::automatic;
  /// The most memory that a direct factor may take, its set-up included.
  std::size_t factor_bytes = std::size_t{3} << 30;
  /// Roughly how many samples it is applied to after each `factorise`. A solve to 1e-8 counts as six.
  double applications = 1e4;
  /// Roughly the largest modulus over the smallest.
  double contrast = 1;
  /// Whether `factorise` is called more than once. If not, it frees what only it needs.
  bool refactorises = false;
  int threads = 0;  ///< Of the set-up, which runs on the host; 0 for every core.
  /// In the place of K0, the vector Laplacian weighted by the moduli. Its inverse fits a displacement to a gradient.
  bool laplacian = false;
  /// [E], or empty: moduli whose jumps multigrid's coarsening follows. They are read only by the constructor.
  std::span<const double> followed_young;
  /// Whether multigrid is known to be slow here, so that a factor is worth any time.
  bool multigrid_stalls = false;
  /// Whether it is given tangent matrices of its own, by `set_matrix`, in the place of the body's.
  bool takes_matrices = false;
  /// Whether a body of voxels may get their geometric multigrid. That is far cheaper to set up and to apply, but its
  /// polynomial falls short of 1e-2 unless the body `is_plain_block`.
  bool takes_voxels = false;
};

/// inv(K0) on [B, N, 3], in float32 or float64: linear, symmetric, positive definite on the free degrees of freedom.
/// It gives a displacement that satisfies the supports and constraints with no prescribed values.
/// It is a Cholesky factor where that is cheaper, and otherwise a fixed polynomial in multigrid
/// that is good to about 1e-2.
///
///     ReferenceSolve reference(body, fixed);  ->  record, fit, bind  ->  reference.factorise(young);
class ReferenceSolve final : public SymmetricMap {
 public:
  /// Does the symbolic work, which fixes every size, and tells the body's engine how much host memory `factorise`
  /// takes. `fixed` is [N, 3] and has passed `check_supports`.
  ReferenceSolve(const Body& body, std::span<const std::uint8_t> fixed, const ReferenceOptions& options = {});
  /// The same under constraints, which leave no motion free.
  ReferenceSolve(const Body& body, std::shared_ptr<const Elimination> elimination, const ReferenceOptions& options);
  ~ReferenceSolve() override;

  /// Does the numeric work for the moduli [E] of K0. The engine must be bound.
  void factorise(std::span<const double> young);

  /// With `takes_matrices`: stores the matrix whose rows `assemble` gives. Unless it `refreshes` the preconditioner,
  /// multigrid keeps the coarse levels of an earlier matrix, and a factor stays as it is.
  void set_matrix(FunctionRef<void(const StiffnessRows& rows, Index chunk, RowVisitor visit)> assemble, bool refreshes);
  /// That matrix times a vector [B, N, 3] that satisfies the constraints.
  Tensor matrix_product(const Tensor& x) const;

  const Body& body() const;
  const DofMap& dofs() const;
  /// `direct` or `multigrid`.
  SolveMethod method() const;
  bool is_on_voxels() const;
  /// Whether float32 would do for the products of an iteration, and the mesh is large enough for that to pay.
  bool suits_float32_products() const;
  /// One line for a plan's notes.
  std::string description() const;
  /// Roughly how many calls of `precondition`, each with a stiffness product, take as long as `factorise`.
  double factorisation_cost() const;

  /// Roughly how many such calls take as long as a factor would, where this is multigrid and a factor might fit.
  std::optional<double> cost_of_a_factor() const;

  /// For the error bound; `factorise` routes it. The first call has to come before the engine binds.
  RemainderBound& remainder_bound() const;

  /// [1, E]: the moduli of K0.
  Tensor young(Tape& tape, DType dtype) const;

  /// A cheaper inverse for conjugate gradients: the factor, or one multigrid cycle. It takes residuals of any size.
  Tensor precondition(const Tensor& residual) const;

 private:
  Tensor apply(const Tensor& forces) const override;

  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn::detail
