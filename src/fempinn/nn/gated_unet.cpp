#include <fempinn/nn/gated_unet.hpp>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/autodiff/tape.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn::detail {

Tensor Gate::operator()(const Tensor& features) const { return 1 + layer_(features); }

/// The way down to the coarser lattices and back.
struct GatedUnet::Descent {
  Convolution down;
  Gate down_gate;
  GatedUnet coarser;
  Linear up;
  Convolution after;
  Gate after_gate;
};

GatedUnet::GatedUnet(Parameters& parameters, const std::string& network, Index condition_channels, Index channels,
                     int depth, int level)
    : name_(network + ".level" + std::to_string(level)),
      encoder_(parameters, name_ + ".encoder",
               {.inputs = condition_channels, .outputs = channels, .stride = level == 0 ? 1 : 2, .gain = silu_gain}),
      before_(parameters, name_ + ".before", {.inputs = channels, .outputs = channels, .bias = false}),
      before_gate_(parameters, name_ + ".before", channels) {
  if (level == depth) return;
  descent_ = std::make_shared<Descent>(
      Descent{{parameters, name_ + ".down", {.inputs = channels, .outputs = channels, .stride = 2, .bias = false}},
              {parameters, name_ + ".down", channels},
              {parameters, network, channels, channels, depth, level + 1},
              {parameters, name_ + ".up", channels, channels, {.bias = false}},
              {parameters, name_ + ".after", {.inputs = channels, .outputs = channels, .bias = false}},
              {parameters, name_ + ".after", channels}});
}

GatedUnet::Gates GatedUnet::gates(const Tensor& condition, const Tensor& support) const {
  return gates_from(encoder_.activated(condition, support), support);
}

GatedUnet::Gates GatedUnet::gates_from(const Tensor& features, const Tensor& support) const {
  Gates gates{features, support};
  gates.before = before_gate_(gates.features);
  if (!descent_) return gates;
  const GatedUnet& coarser = descent_->coarser;
  gates.coarser = std::make_unique<Gates>(coarser.gates_from(coarser.encoder_.activated(features, support), {}));
  gates.down = descent_->down_gate(gates.coarser->features);
  gates.after = descent_->after_gate(gates.features);
  return gates;
}

Tensor GatedUnet::operator()(Tensor signal, const Gates& gates) const {
  const Label label(signal.tape(), name_.c_str());
  signal = confine(signal, gates.support);
  signal = signal + gates.before * before_(signal, gates.support);
  if (!descent_) return signal;
  const Tensor coarse = descent_->coarser(gates.down * descent_->down(signal, gates.support), *gates.coarser);
  const Shape shape = signal.shape();
  signal = confine(signal + upsample(descent_->up(coarse), {shape[1], shape[2], shape[3]}), gates.support);
  return signal + gates.after * descent_->after(signal, gates.support);
}

}  // namespace fempinn::detail
