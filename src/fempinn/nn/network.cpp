#include <fempinn/nn/network.hpp>

#include <algorithm>
#include <optional>
#include <vector>

#include <fempinn/autodiff/elementwise.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/convolution_layer.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn {
namespace {

Convolution head_layer(Parameters& parameters, const std::string& name, Index inputs, const NetworkOptions& options) {
  return {parameters,
          name + ".head",
          {.inputs = inputs, .outputs = options.outputs, .kernel = 1, .gain = options.zero_head ? 0.0 : 1.0}};
}

class Cnn final : public Network {
 public:
  Cnn(Parameters& parameters, const std::string& name, const NetworkOptions& options) {
    Index inputs = options.inputs;
    for (int layer = 1; layer <= options.depth; ++layer) {
      layers_.emplace_back(parameters, name + ".layer" + std::to_string(layer),
                           ConvolutionOptions{inputs, options.channels});
      inputs = options.channels;
    }
    layers_.push_back(head_layer(parameters, name, inputs, options));
  }

 private:
  Tensor apply(const Tensor& image, const Tensor& support) const override {
    Tensor x = image;
    for (const Convolution& layer : std::span(layers_).first(layers_.size() - 1)) x = layer.activated(x, support);
    return layers_.back()(x, support);
  }

  std::vector<Convolution> layers_;
};

/// One lattice of a U-Net, with all the coarser ones below it.
class UnetLevel {
 public:
  UnetLevel(Parameters& parameters, const std::string& network, const NetworkOptions& options, int level, Index inputs)
      : name_(network + ".level" + std::to_string(level)),
        is_finest_(level == 0),
        // If they were any wider, the coarse levels would hold nearly all the weights, for a handful of points.
        width_(options.channels << std::min(level, 2)),
        entry_(parameters, name_ + ".entry", {.inputs = inputs, .outputs = width_, .stride = level == 0 ? 1 : 2}),
        refine_(parameters, name_ + ".refine", {width_, width_}) {
    if (level == options.depth) return;
    coarser_ = std::make_unique<UnetLevel>(parameters, network, options, level + 1, width_);
    up_.emplace(parameters, name_ + ".up", ConvolutionOptions{coarser_->width_, width_, 1});
    mix_.emplace(parameters, name_ + ".mix", ConvolutionOptions{width_, width_});
  }

  /// The support is the image's, so it holds for this level only if that is the finest.
  Tensor operator()(const Tensor& image, const Tensor& image_support) const {
    const Label label(image.tape(), name_.c_str());
    const Tensor support = is_finest_ ? image_support : Tensor();
    Tensor x = entry_.activated(image, image_support);
    x = x + refine_.activated(x, support);
    if (!coarser_) return x;
    const Shape shape = x.shape();
    x = x + detail::confine(upsample((*up_)((*coarser_)(x, support)), {shape[1], shape[2], shape[3]}), support);
    return x + mix_->activated(x, support);
  }

 private:
  std::string name_;
  bool is_finest_;
  Index width_;
  Convolution entry_, refine_;
  std::unique_ptr<UnetLevel> coarser_;
  std::optional<Convolution> up_, mix_;
};

class Unet final : public Network {
 public:
  Unet(Parameters& parameters, const std::string& name, const NetworkOptions& options)
      : finest_(parameters, name, options, 0, options.inputs),
        head_(head_layer(parameters, name, options.channels, options)) {}

 private:
  Tensor apply(const Tensor& image, const Tensor& support) const override {
    return head_(finest_(image, support), support);
  }

  UnetLevel finest_;
  Convolution head_;
};

}  // namespace

std::unique_ptr<Network> make_network(Parameters& parameters, const std::string& name, const NetworkOptions& options) {
  if (options.depth < 0) detail::refuse("network '{}' has a negative depth, {}", name, options.depth);
  if (options.kind > NetworkKind::cnn) detail::refuse("network '{}' must be a unet or a cnn", name);
  if (options.kind == NetworkKind::cnn) return std::make_unique<Cnn>(parameters, name, options);
  return std::make_unique<Unet>(parameters, name, options);
}

}  // namespace fempinn
