// Plain kernels: each value is its defining sum, in float64.
#include <algorithm>

#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn::detail::cpu {
namespace {

using LatticeTriple = std::array<Index, 3>;

Index point_count(const LatticeTriple& extents) { return extents[0] * extents[1] * extents[2]; }

LatticeTriple position_in(const LatticeTriple& extents, Index point) {
  return {point / (extents[1] * extents[2]) % extents[0], point / extents[2] % extents[1], point % extents[2]};
}

/// The image's point that a point of the result reads through a tap, or -1. Points count through the whole batch.
Index image_point(const ConvolutionSizes& sizes, Index result_point, Index tap) {
  const LatticeTriple at = position_in(sizes.result, result_point), shift = position_in(sizes.kernel, tap);
  Index point = result_point / point_count(sizes.result);
  for (int axis = 0; axis < 3; ++axis) {
    const Index position = sizes.stride * at[axis] + shift[axis] - sizes.kernel[axis] / 2;
    if (position < 0 || position >= sizes.image[axis]) return -1;
    point = point * sizes.image[axis] + position;
  }
  return point;
}

/// The result's point that reads a point of the image through a tap, or -1.
Index result_point(const ConvolutionSizes& sizes, Index image_point, Index tap) {
  const LatticeTriple at = position_in(sizes.image, image_point), shift = position_in(sizes.kernel, tap);
  Index point = image_point / point_count(sizes.image);
  for (int axis = 0; axis < 3; ++axis) {
    const Index scaled = at[axis] - shift[axis] + sizes.kernel[axis] / 2;
    if (scaled < 0 || scaled % sizes.stride != 0 || scaled / sizes.stride >= sizes.result[axis]) return -1;
    point = point * sizes.result[axis] + scaled / sizes.stride;
  }
  return point;
}

/// Writes `count` neighbouring values of the output. terms(add) calls add(x, w, step) for each term of their sums,
/// which is x w[k step] for value k. Finding a term costs more than adding it, so a few values share that.
template <class Real, class Terms>
void write_sums(Real* output, Index count, const Terms& terms) {
  constexpr Index together = 32;
  for (Index first = 0; first < count; first += together) {
    const Index width = std::min(together, count - first);
    std::array<double, together> sums{};
    terms([&](double x, const Real* w, Index step) {
      for (Index k = 0; k < width; ++k) sums[k] += x * w[(first + k) * step];
    });
    for (Index k = 0; k < width; ++k) output[first + k] = static_cast<Real>(sums[k]);
  }
}

template <class Real>
void plain_convolution(const ConvolutionSizes& sizes, const Real* image, const Real* weights, const Real* bias,
                       Real* result) {
  const Index taps = point_count(sizes.kernel);
  for (Index point = 0; point < sizes.batch * point_count(sizes.result); ++point) {
    write_sums(result + point * sizes.outputs, sizes.outputs, [&](const auto& add) {
      if (bias) add(1, bias, 1);
      for (Index tap = 0; tap < taps; ++tap) {
        const Index read = image_point(sizes, point, tap);
        for (Index i = 0; read >= 0 && i < sizes.inputs; ++i) {
          add(image[read * sizes.inputs + i], weights + tap * sizes.inputs + i, taps * sizes.inputs);
        }
      }
    });
  }
}

template <class Real>
void plain_input_gradient(const ConvolutionSizes& sizes, const Real* gradient, const Real* weights, Real* image) {
  const Index taps = point_count(sizes.kernel);
  for (Index point = 0; point < sizes.batch * point_count(sizes.image); ++point) {
    write_sums(image + point * sizes.inputs, sizes.inputs, [&](const auto& add) {
      for (Index tap = 0; tap < taps; ++tap) {
        const Index reader = result_point(sizes, point, tap);
        for (Index o = 0; reader >= 0 && o < sizes.outputs; ++o) {
          add(gradient[reader * sizes.outputs + o], weights + (o * taps + tap) * sizes.inputs, 1);
        }
      }
    });
  }
}

template <class Real>
void plain_weight_gradient(const ConvolutionSizes& sizes, const Real* image, const Real* gradient, Real* weights) {
  const Index taps = point_count(sizes.kernel);
  for (Index row = 0; row < sizes.outputs * taps; ++row) {
    write_sums(weights + row * sizes.inputs, sizes.inputs, [&](const auto& add) {
      for (Index point = 0; point < sizes.batch * point_count(sizes.result); ++point) {
        const Index read = image_point(sizes, point, row % taps);
        if (read >= 0) add(gradient[point * sizes.outputs + row / taps], image + read * sizes.inputs, 1);
      }
    });
  }
}

/// The coarse point that feeds a fine one. Points count through the whole batch.
Index feeding_point(const Shape& coarse, const Shape& fine, Index fine_point) {
  const LatticeTriple extents{fine[1], fine[2], fine[3]}, at = position_in(extents, fine_point);
  Index point = fine_point / point_count(extents);
  for (int axis = 1; axis <= 3; ++axis) {
    point = point * coarse[axis] + coarse_position(at[axis - 1], coarse[axis], fine[axis]);
  }
  return point;
}

}  // namespace

std::unique_ptr<Kernel> reference_convolution(const KernelRequest& request, ThreadPool& /*pool*/) {
  const ConvolutionSizes sizes = convolution_sizes(request);
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([sizes, operation = request.operation, biased = request.inputs.size() == 3](const Buffers& b) {
      const Real *first = b.input<Real>(0), *second = b.input<Real>(1);
      if (operation == &convolution_operation) {
        plain_convolution(sizes, first, second, biased ? b.input<Real>(2) : nullptr, b.result<Real>());
      } else if (operation == &convolution_input_gradient_operation) {
        plain_input_gradient(sizes, first, second, b.result<Real>());
      } else {
        plain_weight_gradient(sizes, first, second, b.result<Real>());
      }
    });
  });
}

std::unique_ptr<Kernel> reference_upsample(const KernelRequest& request, ThreadPool& /*pool*/) {
  const bool adjoint = request.operation == &upsample_adjoint_operation;
  const Shape coarse = adjoint ? request.output.shape : request.inputs[0].shape;
  const Shape fine = adjoint ? request.inputs[0].shape : request.output.shape;
  const Index count = request.output.shape.size(), channels = fine[4];
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const auto body = [=](const Buffers& buffers) {
      const Real* input = buffers.input<Real>(0);
      auto* sums = static_cast<double*>(buffers.workspace);
      std::fill_n(sums, count, 0.0);
      for (Index k = 0; k < fine.size(); ++k) {
        const Index feeder = feeding_point(coarse, fine, k / channels) * channels + k % channels;
        sums[adjoint ? feeder : k] += input[adjoint ? k : feeder];
      }
      std::copy_n(sums, count, buffers.result<Real>());
    };
    return make_kernel(body, count * sizeof(double));
  });
}

}  // namespace fempinn::detail::cpu
