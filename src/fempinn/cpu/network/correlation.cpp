#include <fempinn/cpu/network/correlation.hpp>

#include <algorithm>

#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cpu {
namespace {

/// The distance between neighbouring taps along an axis, in weights [outputs, kd, kh, kw, inputs].
Index tap_distance(const ConvolutionSizes& sizes, int axis) {
  Index distance = sizes.inputs;
  for (int later = axis + 1; later < 3; ++later) distance *= sizes.kernel[later];
  return distance;
}

Correlation without_idle_taps(Correlation correlation) {
  for (CorrelationAxis& axis : correlation.axes) {
    const Index first = std::max<Index>(0, -axis.origin - axis.stride * (axis.count - 1));
    axis.taps = std::max<Index>(0, std::min(axis.taps, axis.source_extent - axis.origin) - first);
    axis.origin += first;
    correlation.first_weight += first * axis.weight_step;
  }
  return correlation;
}

/// The correlation for the image's positions whose remainders by the stride are `phase`.
Correlation backward_correlation(const ConvolutionSizes& sizes, const std::array<Index, 3>& phase) {
  const Index stride = sizes.stride;
  Correlation correlation{sizes.batch, {}, sizes.outputs, sizes.inputs, 0, sizes.kernel[0] * tap_distance(sizes, 0), 1};
  for (int axis = 0; axis < 3; ++axis) {
    // Position `phase` is read by result p through tap centre - stride p.
    const Index centre = phase[axis] + sizes.kernel[axis] / 2;
    const Index lowest_tap = centre % stride;
    const Index taps = divide_up(sizes.kernel[axis] - lowest_tap, stride);
    correlation.axes[axis] = {.count = divide_up(sizes.image[axis] - phase[axis], stride),
                              .taps = taps,
                              .source_extent = sizes.result[axis],
                              .origin = centre / stride - (taps - 1),
                              .stride = 1,
                              .target_extent = sizes.image[axis],
                              .target_origin = phase[axis],
                              .target_step = stride,
                              .weight_step = -stride * tap_distance(sizes, axis)};
    correlation.first_weight += (lowest_tap + stride * (taps - 1)) * tap_distance(sizes, axis);
  }
  return without_idle_taps(correlation);
}

}  // namespace

ConvolutionSizes straightened(const ConvolutionSizes& sizes, bool keep_samples) {
  if (sizes.stride != 1 || sizes.kernel != std::array<Index, 3>{1, 1, 1}) return sizes;
  const Index batch = keep_samples ? sizes.batch : 1;
  const std::array<Index, 3> line{1, 1, sizes.batch / batch * sizes.image[0] * sizes.image[1] * sizes.image[2]};
  return {batch, line, line, sizes.kernel, sizes.inputs, sizes.outputs, 1};
}

Correlation forward_correlation(const ConvolutionSizes& sizes) {
  Correlation correlation{sizes.batch, {}, sizes.inputs, sizes.outputs, 0, 1, sizes.kernel[0] * tap_distance(sizes, 0)};
  for (int axis = 0; axis < 3; ++axis) {
    correlation.axes[axis] = {.count = sizes.result[axis],
                              .taps = sizes.kernel[axis],
                              .source_extent = sizes.image[axis],
                              .origin = -(sizes.kernel[axis] / 2),
                              .stride = sizes.stride,
                              .target_extent = sizes.result[axis],
                              .target_origin = 0,
                              .target_step = 1,
                              .weight_step = tap_distance(sizes, axis)};
  }
  return without_idle_taps(correlation);
}

std::vector<Correlation> backward_correlations(const ConvolutionSizes& sizes) {
  const auto phases = [&](int axis) { return std::min<Index>(sizes.stride, sizes.image[axis]); };
  std::vector<Correlation> correlations;
  for (Index d = 0; d < phases(0); ++d) {
    for (Index h = 0; h < phases(1); ++h) {
      for (Index w = 0; w < phases(2); ++w) correlations.push_back(backward_correlation(sizes, {d, h, w}));
    }
  }
  return correlations;
}

}  // namespace fempinn::detail::cpu
