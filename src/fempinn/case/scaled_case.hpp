// A case in units that make its lengths, moduli and loads of order one, whatever units it came in.
#pragma once

#include <array>
#include <span>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/fem/body.hpp>
#include <fempinn/fem/constraints/elimination.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// One unit of each scaled quantity, in the case's units.
struct Units {
  double length = 1;   ///< The mesh's largest extent.
  double modulus = 1;  ///< The geometric mean of the first sample's moduli.
  /// Each sample has its own, from its loads. It is a power of two, so that scaling a displacement rounds nothing.
  /// A large deformation does not scale with its loads, and there this is the unit of length.
  double displacement = 1;

  /// A slab's thickness changes no stress, so it is solved about as thick as its elements are wide. This is the true
  /// thickness over that one.
  double breadth = 1;

  double stress() const { return modulus * displacement / length; }
  double force() const { return modulus * displacement * length * breadth; }
};

struct ScaledSample {
  Units units;
  std::vector<double> young;       ///< [E]; ones if the case has no material.
  std::vector<double> forces;      ///< [N, 3]
  std::vector<double> prescribed;  ///< [N, 3], as DofMap::constrain takes it.
  std::vector<double> pressure;    ///< [F], on ScaledCase::pressed_faces.
};

class ScaledCase {
 public:
  /// The case is borrowed. A trained model gives the `modulus` unit that it was trained in; 0 takes it from the case.
  explicit ScaledCase(const Case& problem, double modulus = 0);

  const Case& source() const { return *source_; }
  /// The scaled mesh, which is centred on the origin.
  const Mesh& mesh() const { return mesh_; }
  /// The units that all samples share.
  const Units& units() const { return units_; }

  /// Its supports and constraints. A scaled displacement satisfies the same equations, but for their offsets.
  const std::shared_ptr<const Elimination>& elimination() const { return elimination_; }
  BodyLaw law() const { return {source_->unknown, source_->poisson, source_->anisotropy, film_}; }
  Body body(Engine& engine, const ElementRule& rule) const { return Body::with_law(engine, mesh_, law(), rule); }
  /// The faces that have a pressure in any sample.
  std::span<const Face> pressed_faces() const { return pressed_faces_; }

  /// It allocates only the first time that it fills a ScaledSample.
  void read(Index sample, ScaledSample& values) const;
  /// Each element's geometric-mean modulus over the first `samples`, scaled: the moduli of the reference body.
  std::vector<double> mean_young(Index samples) const;

 private:
  const Case* source_;
  Mesh mesh_;
  Units units_;
  std::vector<Face> pressed_faces_;
  std::shared_ptr<const Elimination> elimination_;
  std::vector<double> film_;
};

/// Whether no sample has a pressure, or a force where the body is free, or moves a support.
bool is_at_rest(const Case& problem);

/// Warns if the case names elements that are likely to be too stiff.
void warn_of_locking(const Case& problem, const Observer& observer);

/// The element of a case that names none.
ElementKind default_element(const Case& problem);

/// The kind of element and the Gauss order. The second form is for the settings of a model or a run, which have their
/// defaults filled in.
ElementRule element_rule(const Case& problem);
ElementRule element_rule(const Settings& settings);

}  // namespace fempinn::detail
