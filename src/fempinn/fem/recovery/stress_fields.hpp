// The part of stress recovery that runs on the device: each element's own stresses, before any are averaged.
#pragma once

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// A float64 variable with the program that fills it, so that it costs no time unless it is asked for.
class DerivedField {
 public:
  DerivedField() = default;
  DerivedField(Engine& engine, const char* name, const Shape& shape, FunctionRef<Tensor(Tape&)> formula);

  /// A field that the host writes, and that so has no program.
  explicit DerivedField(const Variable& values) : values_(values) {}

  void compute() const {
    if (engine_) engine_->run(program_);
  }
  const Variable& values() const { return values_; }

 private:
  Engine* engine_ = nullptr;
  Variable values_;
  Program program_{};
};

/// What a solver gives of a batch's stresses. At large deformation they are Cauchy's.
struct StressFields {
  using Formula = FunctionRef<Tensor(Tape&)>;

  StressFields() = default;
  StressFields(const Body& body, Index batch, Formula corners, Formula means, Formula energies);

  DerivedField corner_stress;   ///< [B, E, width, 6], extrapolated from each element's Gauss points.
  DerivedField element_stress;  ///< [B, E, 6], the mean over each element's volume.
  DerivedField element_energy;  ///< [B, E], each element's strain energy.
};

/// The small-strain fields of a displacement [B, N, 3] and moduli [B, E].
StressFields linear_stress_fields(const Body& body, const Variable& displacement, const Variable& young);

}  // namespace fempinn::detail
