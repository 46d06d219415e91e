// The one form to which the tuned kernels bring a convolution and its gradients.
#pragma once

#include <array>
#include <vector>

#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cpu {

/// Along one axis, point p < count sums the source at origin + stride p + t over the taps t < taps, and belongs to the
/// target at target_origin + target_step p. The source is zero outside its extent.
struct CorrelationAxis {
  Index count, taps;
  Index source_extent, origin, stride;
  Index target_extent, target_origin, target_step;
  Index weight_step;  ///< From one tap to the next, in the array of weights.
};

/// target[b, p, o] = sum over t and i of weight(o, t, i) source[b, p and t, i], on channels-last images.
struct Correlation {
  Index batch;
  std::array<CorrelationAxis, 3> axes;
  Index source_channels, target_channels;
  /// The place of weight(0, 0, 0) in the array of weights, and the steps for the two channels.
  Index first_weight, source_weight_step, target_weight_step;

  Index points() const { return batch * axes[0].count * axes[1].count * axes[2].count; }
  /// The terms that are contiguous in the source: the taps along W, by the channels.
  Index run() const { return axes[2].taps * source_channels; }
  Index terms() const { return axes[0].taps * axes[1].taps * run(); }
};

/// The same convolution, with all its points, or each sample's, on one line if it is 1x1x1 and so has no use for the
/// lattice.
ConvolutionSizes straightened(const ConvolutionSizes& sizes, bool keep_samples);

/// From the image to the result. Taps that only ever meet padding, as on a flat lattice, are left out.
Correlation forward_correlation(const ConvolutionSizes& sizes);

/// From the result's gradient to the image's, with the kernel mirrored. Each remainder of the image's positions by the
/// stride meets other taps, and has a correlation of its own, so nothing is multiplied by inserted zeros.
std::vector<Correlation> backward_correlations(const ConvolutionSizes& sizes);

}  // namespace fempinn::detail::cpu
