#include <fempinn/solve/samples/thermal_samples.hpp>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/solve/samples/host_fields.hpp>

namespace fempinn::detail {

ThermalSamples::ThermalSamples(const ScaledCase& problem, const ReferenceSolve& reference)
    : LinearSamples(problem, reference, 1),
      continuum_(problem.source().mesh, reference.body().rule(), body_law_of(problem.source()), problem.source().laws,
                 problem.source().settings.threads),
      fields_(LinearSamples::fields()) {
  StressFields& stresses = fields_.stresses;
  for (DerivedField* field : {&stresses.corner_stress, &stresses.element_stress, &stresses.element_energy})
    *field = DerivedField(field->values());
}

void ThermalSamples::upload(Index slot, const ScaledSample& sample) {
  LinearSamples::upload(slot, sample);
  const Case& source = problem().source();
  read_sample(source.young, sample_at(slot), {}, young_);
  read_sample(source.temperature, sample_at(slot), source.initial_temperature, temperature_);
  history_ = continuum_.virgin_history();
  continuum_.start({young_, temperature_, source.initial_temperature}, history_);
  displacement_.assign(sample.forces.size(), 0);
  forces_.resize(sample.forces.size());
  continuum_.evaluate(displacement_, forces_);
  for (std::size_t k = 0; k < forces_.size(); ++k) forces_[k] = sample.forces[k] - forces_[k] / sample.units.force();
  samples().forces.write(forces_);
}

void ThermalSamples::recover_forces() {
  LinearSamples::recover_forces();
  const Units& units = latest().units;
  samples().displacement.read(displacement_);
  for (double& value : displacement_) value *= units.displacement;
  continuum_.evaluate(displacement_, forces_);
  continuum_.commit(&found_);
  write_fields(found_, units, fields_);
  write_scaled(fields_.internal_force, forces_, units.force());
  samples().forces.write(latest().forces);
}

}  // namespace fempinn::detail
