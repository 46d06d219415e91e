#pragma once

#include <cmath>

#include <fempinn/voxel/cycle.hpp>

namespace fempinn::detail {

/// Conjugate gradients on a grid, in the precision of its cycle. A field in float64 takes up their correction each time
/// that the residual has fallen a thousandfold, and the residual then follows in float64 too. The search goes on in the
/// same direction, so it is as fast as in float32 and as accurate as in float64.
class VoxelSolver {
 public:
  /// A field [C, M], which starts with any prescribed values, and the programs that solve for it.
  struct Unknown {
    Variable field;
    Program start, advance, refresh;
  };

  /// What a caller wants of one solve. Errors are in the energy norm.
  struct Aim {
    /// The error that would do. It is given the fall of twice the potential energy so far.
    FunctionRef<double(double gain)> wanted;
    /// Bounds the error from `residual`.
    FunctionRef<double()> bound;
    /// A first guess at that bound over the residual's norm in the smoother's weights. Too low a one costs a bound.
    double looseness;
    /// The solve ends as soon as it is likely to need more iterations than this.
    double patience = INFINITY;
    /// Optional: called whenever the field has been brought up to date.
    std::function<void()> refreshed;
  };

  struct Outcome {
    double bound = INFINITY;
    double gain = 0;
    int iterations = 0;
  };

  /// The cycle is borrowed. `dtype` is that of the fields: the cycle's, or float64.
  VoxelSolver(const VoxelCycle& cycle, DType dtype);

  /// The moduli in the type of the fields. Where that is not the cycle's type, the caller has to write these too.
  const Variable& mu() const { return mu_; }
  const Variable& ratio() const { return ratio_; }
  VoxelStiffness stiffness(Tape& tape) const;

  /// `unbalanced` records the residual of a field. A float64 solve uses it only at its start.
  Unknown add_unknown(FunctionRef<Tensor(const Tensor& field)> unbalanced);

  /// [C, M]: the unbalanced forces, with the reactions, after `measure` and `improve`.
  const Variable& residual() const { return precise_ ? precise_ : residual_; }
  /// [C, M]: the search direction of the latest iteration, in no particular units.
  const Variable& direction() const { return direction_; }

  void measure(const Unknown& unknown);
  /// Iterates until the bound is what is wanted, or no longer falls.
  Outcome improve(const Unknown& unknown, const Aim& aim);

 private:
  void set_residual(const Tensor& unbalanced) const;
  void record_iteration(Tape& tape) const;
  double refresh(const Unknown& unknown, double norm);

  const VoxelCycle& cycle_;
  Engine& engine_;
  DType dtype_;
  Variable mu_, ratio_;
  Variable precise_, correction_;  ///< Only for fields in float64.
  Variable residual_, direction_;  ///< These are in `unit_`, which keeps them in the range of float32.
  Variable unit_, last_work_, step_, gain_, squared_norm_;
  Program iterate_{};
};

}  // namespace fempinn::detail
