#include <fempinn/surrogates/inverse/modulus_field.hpp>

#include <numbers>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

/// Waves of so many octaves along each axis: from bare coordinates a network is slow to learn an edge.
constexpr int coordinate_octaves = 3;

}  // namespace

ModulusField::ModulusField(const ModelContext& context, const Mesh& mesh) {
  const Settings& settings = context.model.settings;
  if (!settings.network) {
    values_ = context.parameters.add("log_young", {1, mesh.element_count()}, 0);
    return;
  }
  centroids_ = context.engine.variable("centroids", Role::mesh, {1, mesh.element_count(), 3}, settings.precision);
  centroids_.write(centroids(mesh));
  lattice_.emplace(context.engine, mesh, Located::in_elements);
  NetworkOptions options = network_options(context.model, Index{6} * coordinate_octaves, 1);
  options.zero_head = true;
  network_ = make_network(context.parameters, name_of(*settings.network), options);
}

Tensor ModulusField::operator()(Tape& tape) const {
  if (!network_) return cast(tape.read(values_), DType::float64);
  std::vector<Tensor> waves;
  for (int octave = 0; octave < coordinate_octaves; ++octave) {
    const Tensor phase = std::ldexp(std::numbers::pi, octave) * tape.read(centroids_);
    waves.insert(waves.end(), {sin(phase), cos(phase)});
  }
  const Tensor image = (*network_)(lattice_->to_lattice(concatenate(waves, -1)));
  return cast(reshape(lattice_->from_lattice(image), {1, -1}), DType::float64);
}

}  // namespace fempinn::detail
