// Plain kernels: each value is its defining sum, in float64.
#include <algorithm>
#include <cmath>

#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/convolution_operation.hpp>
#include <fempinn/nn/upsample.hpp>
#include <fempinn/nn/upsample_operation.hpp>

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

/// The three passes of a convolution.
template <class Real>
class PlainConvolution {
 public:
  PlainConvolution(const ConvolutionSizes& sizes, bool activated, const Real* support)
      : sizes_(sizes), taps_(point_count(sizes.kernel)), activated_(activated), support_(support) {}

  void forward(const Real* image, const Real* weights, const Real* bias, Real* result) const {
    for (Index point = 0; point < sizes_.batch * point_count(sizes_.result); ++point) {
      write_sums(result + point * sizes_.outputs, sizes_.outputs, [&](const auto& add) {
        if (sizes_.stride == 1 && !supports(point)) return;
        if (bias) add(1, bias, 1);
        for (Index tap = 0; tap < taps_; ++tap) {
          const Index read = image_point(sizes_, point, tap);
          for (Index i = 0; read >= 0 && i < sizes_.inputs; ++i) {
            add(value_of(image[read * sizes_.inputs + i]), weights + tap * sizes_.inputs + i, taps_ * sizes_.inputs);
          }
        }
      });
    }
  }

  void input_gradient(const Real* gradient, const Real* weights, const Real* image, Real* result) const {
    for (Index point = 0; point < sizes_.batch * point_count(sizes_.image); ++point) {
      write_sums(result + point * sizes_.inputs, sizes_.inputs, [&](const auto& add) {
        for (Index tap = 0; tap < taps_ && supports(point); ++tap) {
          const Index reader = result_point(sizes_, point, tap);
          for (Index o = 0; reader >= 0 && o < sizes_.outputs; ++o) {
            add(gradient[reader * sizes_.outputs + o], weights + (o * taps_ + tap) * sizes_.inputs, 1);
          }
        }
      });
    }
    for (Index k = 0; activated_ && k < sizes_.batch * point_count(sizes_.image) * sizes_.inputs; ++k) {
      const double gate = gate_of(image[k]);
      result[k] = static_cast<Real>(result[k] * gate * (1 + image[k] * (1 - gate)));
    }
  }

  void weight_gradient(const Real* image, const Real* gradient, Real* weights) const {
    for (Index term = 0; term < taps_ * sizes_.inputs; ++term) {
      const auto terms = [&](const auto& add) {
        for (Index point = 0; point < sizes_.batch * point_count(sizes_.result); ++point) {
          const Index read = image_point(sizes_, point, term / sizes_.inputs);
          if (read < 0) continue;
          add(value_of(image[read * sizes_.inputs + term % sizes_.inputs]), gradient + point * sizes_.outputs, 1);
        }
      };
      write_sums(weights + term, sizes_.outputs, terms, taps_ * sizes_.inputs);
    }
  }

  void bias_gradient(const Real* gradient, Real* bias) const {
    write_sums(bias, sizes_.outputs, [&](const auto& add) {
      for (Index point = 0; point < sizes_.batch * point_count(sizes_.result); ++point) {
        add(1, gradient + point * sizes_.outputs, 1);
      }
    });
  }

 private:
  static double gate_of(double x) { return 1 / (1 + std::exp(-x)); }
  double value_of(double stored) const { return activated_ ? stored * gate_of(stored) : stored; }
  bool supports(Index point) const { return !support_ || support_[point % point_count(sizes_.image)] != 0; }

  /// Writes `count` values of the output, `pitch` apart. terms(add) calls add(x, w, step) for each term of their sums,
  /// which is x w[k step] for value k. Finding a term costs more than adding it, so a few values share that.
  template <class Terms>
  static void write_sums(Real* output, Index count, const Terms& terms, Index pitch = 1) {
    constexpr Index together = 32;
    for (Index first = 0; first < count; first += together) {
      const Index width = std::min(together, count - first);
      std::array<double, together> sums{};
      terms([&](double x, const Real* w, Index step) {
        for (Index k = 0; k < width; ++k) sums[k] += x * w[(first + k) * step];
      });
      for (Index k = 0; k < width; ++k) output[(first + k) * pitch] = static_cast<Real>(sums[k]);
    }
  }

  ConvolutionSizes sizes_;
  Index taps_;
  bool activated_;
  const Real* support_;
};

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
  const auto settings = request.attributes.as<ConvolutionSettings>();
  const bool has_third = std::ssize(request.inputs) - settings.confined == 3;
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const auto body = [=, operation = request.operation, reserve = reserve_offset(request.output)](const Buffers& b) {
      const Real *first = b.input<Real>(0), *second = b.input<Real>(1), *third = has_third ? b.input<Real>(2) : nullptr;
      const PlainConvolution<Real> plain(sizes, settings.activated,
                                         settings.confined ? b.input<Real>(2 + has_third) : nullptr);
      if (operation == &convolution_operation) return plain.forward(first, second, third, b.result<Real>());
      if (operation == &convolution_input_gradient_operation) {
        return plain.input_gradient(first, second, third, b.result<Real>());
      }
      plain.weight_gradient(first, second, b.result<Real>());
      if (settings.sums_bias) plain.bias_gradient(second, b.result<Real>() + reserve);
    };
    const bool reserves = settings.sums_bias && request.operation == &convolution_weight_gradient_operation;
    return make_kernel(body, 0, reserves ? sizes.outputs * sizeof(Real) : 0);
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
