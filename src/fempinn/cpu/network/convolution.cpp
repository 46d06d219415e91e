// The tuned convolution kernels: sweeps over boxes, each for as many of the target's channels as a tiling takes.
#include <fempinn/cpu/network/direct_task.hpp>
#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/cpu/network/packed_weights.hpp>
#include <fempinn/cpu/network/scratch_slots.hpp>
#include <fempinn/cpu/network/winograd_task.hpp>
#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cpu {
namespace {

/// A correlation, or its weight gradient, ready to run.
template <class Real>
class CorrelationKernel {
 public:
  CorrelationKernel(const Tiling& tiling, ThreadPool& pool, std::size_t cap)
      : tiling_(tiling),
        places_(tiling.scratch()),
        boxes_(tiling.box_count()),
        chunks_(std::min(boxes_, tiling.chunks)),
        pool_(&pool),
        slots_(pool, tiling.weight_gradient ? chunks_ : boxes_, tiling.task_bytes(), cap - tiling.shared_bytes()) {}

  std::size_t workspace_bytes() const { return tiling_.shared_bytes() + slots_.bytes(); }

  void correlate(Sweep<Real> sweep, const Real* weights, const Real* bias, void* workspace) const {
    Real* packed = static_cast<Real*>(workspace);
    Real* packed_bias = packed + term_values();
    Real* planes = packed + tiling_.weight_size();
    sweep.weights = tiling_.winograd ? planes : packed;
    sweep.bias = bias ? packed_bias : nullptr;
    for (Index channel = 0; channel < tiling_.correlation.target_channels; channel += tiling_.columns) {
      const PackedWeights<Real> form(tiling_, routines_, *pool_, channel);
      form.pack(weights, packed);
      if (tiling_.winograd) form.spread(packed, planes + winograd::planes * tiling_.weight_plane(), planes);
      std::fill_n(packed_bias, tiling_.columns, Real(0));
      if (bias) std::copy_n(bias + channel, form.width(), packed_bias);
      slots_.for_each(boxes_, task_memory(workspace), [&](Index box, void* scratch) {
        with_task(sweep, box, channel, static_cast<Real*>(scratch), [](const auto& task) { task.correlate(); });
      });
    }
  }

  /// `gradient` is that of the convolution's result: the sweep's source or its target. Its sum goes to `bias`.
  void weight_gradient(const Sweep<Real>& sweep, const Real* gradient, Real* weights, Real* bias,
                       void* workspace) const {
    Real* partials = static_cast<Real*>(workspace);
    for (Index channel = 0; channel < tiling_.correlation.target_channels; channel += tiling_.columns) {
      const PackedWeights<Real> form(tiling_, routines_, *pool_, channel);
      const Index bias_channels = channel == 0 ? tiling_.bias_channels : 0;
      slots_.for_each(chunks_, task_memory(workspace), [&](Index chunk, void* memory) {
        Real *scratch = static_cast<Real*>(memory), *partial = partials + chunk * tiling_.weight_size();
        Real *sums = tiling_.winograd ? scratch + places_.sums : partial, *bias_line = scratch + places_.bias_line;
        std::fill_n(bias_line, tiling_.extents[2] * bias_channels, Real(0));
        bool started = false;
        for (Index box = chunk * boxes_ / chunks_; box < (chunk + 1) * boxes_ / chunks_; ++box) {
          with_task(sweep, box, channel, scratch, [&](const auto& task) {
            if (!task.accumulate(sums, started)) return;
            started = true;
            if (bias_channels > 0) add_lines(box, gradient, bias_line);
          });
        }
        if (!started) std::fill_n(partial, term_values(), Real(0));
        if (started && tiling_.winograd) form.fold(sums, scratch + places_.folded, partial);
        sum_points(bias_line, bias_channels, partial + term_values());
      });
      sum_partials(partials, term_values() + bias_channels);
      form.unpack(partials, weights);
      std::copy_n(partials + term_values(), bias_channels, bias);
    }
  }

 private:
  Index term_values() const { return tiling_.correlation.terms() * tiling_.columns; }
  void* task_memory(void* workspace) const { return static_cast<std::byte*>(workspace) + tiling_.shared_bytes(); }

  template <class Visitor>
  void with_task(const Sweep<Real>& sweep, Index box, Index channel, Real* scratch, const Visitor& visit) const {
    const BoxTask<Real> task(tiling_, routines_, places_, sweep, scratch, tiling_.box(box, channel));
    if (!tiling_.winograd) return visit(DirectTask<Real>(task));
    visit(WinogradTask<Real>(task, tiling_.box((box + 1) % boxes_, channel)));
  }

  void add_lines(Index box, const Real* image, Real* line) const {
    const Window target = tiling_.box(box, 0).target;
    target.in_image(target.sample, tiling_.bias_channels).for_each_stretch([&](Index offset, Index length) {
      routines_.add(line, image + offset, length);
    });
  }

  /// Halves the line [points, channels] until one point is left.
  void sum_points(Real* line, Index channels, Real* sum) const {
    for (Index points = tiling_.extents[2]; points > 1; points -= points / 2) {
      routines_.add(line, line + (points - points / 2) * channels, points / 2 * channels);
    }
    std::copy_n(line, channels, sum);
  }

  void sum_partials(Real* partials, Index length) const {
    const Index step = tiling_.weight_size();
    pool_->for_ranges(length, 4096, [&](Index begin, Index end) {
      for (Index chunk = 1; chunk < chunks_; ++chunk) {
        routines_.add(partials + begin, partials + chunk * step + begin, end - begin);
      }
    });
  }

  Tiling tiling_;
  BoxScratch places_;
  Index boxes_, chunks_;
  ConvolutionRoutines<Real> routines_ = convolution_routines<Real>();
  ThreadPool* pool_;
  ScratchSlots slots_;
};

/// The weight gradient is also that of the correlation from the result's gradient back to the image. That one reads
/// each of the image's values once, with no halo to activate again, and has its channels along the vectors.
bool goes_backward(const ConvolutionSizes& sizes, bool activated, Index lanes) {
  const Index forward = sizes.inputs * divide_up(sizes.outputs, lanes);
  const Index backward = sizes.outputs * divide_up(sizes.inputs, lanes);
  return sizes.stride == 1 && (backward < forward || (backward == forward && activated));
}

template <class Real>
std::unique_ptr<Kernel> typed_convolution(const KernelRequest& request, ThreadPool& pool) {
  const auto settings = request.attributes.as<ConvolutionSettings>();
  const ConvolutionSizes sizes = straightened(convolution_sizes(request), settings.confined);
  const ConvolutionRoutines<Real> routines = convolution_routines<Real>();
  const bool weight_gradient = request.operation == &convolution_weight_gradient_operation;
  const bool backward = weight_gradient ? goes_backward(sizes, settings.activated, routines.lanes)
                                        : request.operation == &convolution_input_gradient_operation;
  const Index bias_channels = weight_gradient && settings.sums_bias ? sizes.outputs : 0;
  const auto activate = settings.activated && (weight_gradient || !backward) ? routines.activate : nullptr;

  std::vector<CorrelationKernel<Real>> parts;
  std::size_t workspace_bytes = 0;
  for (const Correlation& part : backward ? backward_correlations(sizes) : std::vector{forward_correlation(sizes)}) {
    const std::optional<Tiling> tiling =
        choose_tiling({part, weight_gradient, activate != nullptr, bias_channels, sizeof(Real), routines.lanes},
                      request.workspace_cap);
    // The plain kernel needs no workspace at all.
    if (!tiling) return reference_convolution(request, pool);
    workspace_bytes =
        std::max(workspace_bytes, parts.emplace_back(*tiling, pool, request.workspace_cap).workspace_bytes());
  }

  const auto body = [=, output = request.output,
                     has_third = std::ssize(request.inputs) - settings.confined == 3](const Buffers& buffers) {
    const Image<Real> first{buffers.input<Real>(0), activate}, second{buffers.input<Real>(1)};
    const Real* third = has_third ? buffers.input<Real>(2) : nullptr;
    const Real* support = settings.confined ? buffers.input<Real>(2 + has_third) : nullptr;
    Real* result = buffers.result<Real>();
    if (weight_gradient) {
      std::fill_n(result, output.shape.size(), Real(0));  // For the taps that only meet padding.
      parts[0].weight_gradient(
          {.source = backward ? second : first, .support = support, .target = backward ? first : second}, second.values,
          result, result + reserve_offset(output), buffers.workspace);
      return;
    }
    for (const CorrelationKernel<Real>& part : parts) {
      part.correlate({.source = first, .support = support, .slopes_at = backward ? third : nullptr, .result = result},
                     second.values, backward ? nullptr : third, buffers.workspace);
    }
  };
  return make_kernel(body, workspace_bytes, bias_channels * sizeof(Real));
}

}  // namespace

std::unique_ptr<Kernel> tuned_convolution(const KernelRequest& request, ThreadPool& pool) {
  return with_real(request.output.dtype, [&]<class Real>(Real) { return typed_convolution<Real>(request, pool); });
}

std::unique_ptr<Kernel> bias_gradient_kernel(const KernelRequest& request, ThreadPool& /*pool*/) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([offset = reserve_offset(request.inputs[0]), size = request.output.shape.size()](
                           const Buffers& b) { std::copy_n(b.input<Real>(0) + offset, size, b.result<Real>()); });
  });
}

}  // namespace fempinn::detail::cpu
