#include <fempinn/surrogates/energy/corrector.hpp>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {
namespace {

constexpr Index material_features = 2;
/// The spacing is in element widths. A lattice coarser than an unstructured mesh trains further in the same time.
constexpr double lattice_spacing = 1.5;

NetworkOptions lattice_network(const Model& model) {
  NetworkOptions options = network_options(model, 0, 0);
  options.inputs = options.outputs = options.channels;
  return options;
}

}  // namespace

Corrector::Corrector(const ModelContext& context, const Mesh& mesh)
    : options_(lattice_network(context.model)),
      lattice_(context.engine, mesh, Located::in_elements, lattice_spacing),
      unet_(context.parameters, "unet", material_features + 1, options_.channels,
            options_.kind == NetworkKind::unet ? options_.depth : 0),
      cnn_(options_.kind == NetworkKind::cnn ? make_network(context.parameters, "cnn", options_) : nullptr),
      features_(context.parameters, "features", options_.channels + material_features, options_.channels, {silu_gain}),
      compliance_(context.parameters, "compliance", options_.channels, 1, {.gain = 0}),
      relaxations_(context.parameters, "relaxations", options_.channels, sweeps, {.gain = 0}),
      lift_(context.parameters, "lift", 6, options_.channels, {.gain = std::sqrt(3.0), .bias = false}),
      entry_(context.parameters, "entry", options_.channels),
      exit_(context.parameters, "exit", options_.channels),
      head_(context.parameters, "head", options_.channels, 6, {.gain = 0, .bias = false}) {}

Corrector::Conditioning Corrector::material(const Tensor& features) const {
  const Label label(features.tape(), "material features");
  const Tensor image = lattice_.to_lattice(features);
  const Tensor occupancy = lattice_.occupancy(features.tape(), features.dtype());
  GatedUnet::Gates gates = unet_.gates(concatenate({image, broadcast_to(occupancy, image.shape().with(-1, 1))}, -1),
                                       lattice_.support(features.tape(), features.dtype()));
  const Tensor h = silu(features_(concatenate({lattice_.from_lattice(gates.features), features}, -1)));
  return {reshape(compliance_(h), {h.shape()[0], -1}), relaxations_(h), entry_(h), exit_(h), std::move(gates)};
}

Tensor Corrector::on_lattice(const Tensor& image, const Conditioning& material) const {
  if (!cnn_) return unet_(image, material.lattice);
  // Activations need a signal of order one, and each stage's is far smaller than the last one's.
  const Tensor size = detach(sqrt(mean(square(image), {1, 2, 3, 4}, Keep::axes)));
  return size * (*cnn_)(image / (size + 1e-30), material.lattice.support);
}

Tensor Corrector::operator()(const Tensor& stress, const Conditioning& material) const {
  const Label label(stress.tape(), "correction");
  const Tensor local = material.entry * lift_(stress);
  const Tensor distant = lattice_.from_lattice(on_lattice(lattice_.to_lattice(local), material));
  return head_(material.exit * (local + distant));
}

}  // namespace fempinn::detail
