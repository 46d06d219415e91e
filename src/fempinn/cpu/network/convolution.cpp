// The tuned convolution kernels: sweeps over boxes, each for as many of the target's channels as a tiling takes.
#include <utility>

#include <fempinn/cpu/network/box_task.hpp>
#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/cpu/network/scratch_slots.hpp>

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
        // Only a weight gradient's bits depend on how the boxes are shared out.
        chunks_(std::min<Index>(boxes_, tiling.weight_gradient ? tiling.chunks : 12 * pool.size())),
        pool_(&pool),
        slots_(pool, chunks_, tiling.task_bytes(), cap - tiling.shared_bytes()) {}

  std::size_t workspace_bytes() const { return tiling_.shared_bytes() + slots_.bytes(); }

  void correlate(const Real* source, const Real* weights, const Real* bias, Real* target, void* workspace) const {
    Real* packed = static_cast<Real*>(workspace);
    Real* planes = tiling_.winograd ? packed + tiling_.weight_size() : packed;
    Real* packed_bias = planes + tiling_.planes() * tiling_.weight_plane();
    for (Index channel = 0; channel < tiling_.correlation.target_channels; channel += tiling_.columns) {
      pack_weights(weights, channel, packed, planes);
      if (bias) {
        std::fill_n(packed_bias, tiling_.columns, Real(0));
        std::copy_n(bias + channel, width(channel), packed_bias);
      }
      slots_.for_each(chunks_, task_memory(workspace), [&](Index chunk, void* scratch) {
        for (Index box = first_box(chunk); box < first_box(chunk + 1); ++box) {
          task(box, channel, scratch).correlate(source, planes, bias ? packed_bias : nullptr, target);
        }
      });
    }
  }

  void weight_gradient(const Real* source, const Real* target, Real* weights, void* workspace) const {
    Real* partials = static_cast<Real*>(workspace);
    for (Index channel = 0; channel < tiling_.correlation.target_channels; channel += tiling_.columns) {
      slots_.for_each(chunks_, task_memory(workspace), [&](Index chunk, void* scratch) {
        Real* partial = partials + chunk * tiling_.weight_size();
        Real* sums = tiling_.winograd ? static_cast<Real*>(scratch) + places_.sums : partial;
        for (Index box = first_box(chunk); box < first_box(chunk + 1); ++box) {
          task(box, channel, scratch).accumulate(source, target, sums, box == first_box(chunk));
        }
        if (tiling_.winograd)
          routines_.fold({sums, tiling_.weight_plane()}, tap_lines(partial).data(), tiling_.depth() * tiling_.columns);
      });
      unpack_sum(partials, channel, weights);
    }
  }

 private:
  BoxTask<Real> task(Index box, Index channel, void* scratch) const {
    return {tiling_,
            routines_,
            tiling_.box(box, channel),
            tiling_.box((box + 1) % boxes_, channel),
            places_,
            static_cast<Real*>(scratch)};
  }
  Index first_box(Index chunk) const { return chunk * boxes_ / chunks_; }
  void* task_memory(void* workspace) const { return static_cast<std::byte*>(workspace) + tiling_.shared_bytes(); }
  Index width(Index channel) const { return std::min(tiling_.columns, tiling_.correlation.target_channels - channel); }

  /// Packed weights [3, 3, run, columns] as a square of lines.
  std::array<Real*, winograd::tile * winograd::tile> tap_lines(Real* packed) const {
    std::array<Real*, winograd::tile * winograd::tile> lines;
    for (Real*& line : lines) line = std::exchange(packed, packed + tiling_.depth() * tiling_.columns);
    return lines;
  }

  /// Shares the run among the threads, in pieces that are worth waking one for.
  void for_run_pieces(FunctionRef<void(Index begin, Index end)> body) const {
    const Correlation& correlation = tiling_.correlation;
    const Index values = correlation.axes[0].taps * correlation.axes[1].taps * tiling_.columns;
    if (values > 0) pool_->for_ranges(correlation.run(), divide_up<Index>(4096, values), body);
  }

  /// Calls visit(packed, stored) for each term in [begin, end) of the run, under each tap along D and H, with the
  /// offsets of its first column in the packed weights and in the stored ones.
  template <class Visitor>
  void for_each_term(Index begin, Index end, Index channel, const Visitor& visit) const {
    const Correlation& c = tiling_.correlation;
    for (Index term = begin; term < end; ++term) {
      const Index stored = c.first_weight + channel * c.target_weight_step +
                           term / c.source_channels * c.axes[2].weight_step +
                           term % c.source_channels * c.source_weight_step;
      for (Index d = 0; d < c.axes[0].taps; ++d) {
        for (Index h = 0; h < c.axes[1].taps; ++h) {
          visit(((d * c.axes[1].taps + h) * c.run() + term) * tiling_.columns,
                stored + d * c.axes[0].weight_step + h * c.axes[1].weight_step);
        }
      }
    }
  }

  void pack_weights(const Real* weights, Index channel, Real* packed, Real* planes) const {
    const Index columns = tiling_.columns, used = width(channel), step = tiling_.correlation.target_weight_step;
    for_run_pieces([&](Index begin, Index end) {
      for_each_term(begin, end, channel, [&](Index to, Index from) {
        for (Index k = 0; k < columns; ++k) packed[to + k] = k < used ? weights[from + k * step] : 0;
      });
      if (!tiling_.winograd) return;
      routines_.spread(tap_lines(packed + begin * columns).data(), {planes + begin * columns, tiling_.weight_plane()},
                       (end - begin) * columns);
    });
  }

  void unpack_sum(Real* partials, Index channel, Real* weights) const {
    const Index used = width(channel), step = tiling_.correlation.target_weight_step, size = tiling_.weight_size();
    pool_->for_ranges(tiling_.correlation.terms() * tiling_.columns, 4096, [&](Index begin, Index end) {
      for (Index chunk = 1; chunk < chunks_; ++chunk) {
        routines_.add(partials + begin, partials + chunk * size + begin, end - begin);
      }
    });
    for_run_pieces([&](Index begin, Index end) {
      for_each_term(begin, end, channel, [&](Index from, Index to) {
        for (Index k = 0; k < used; ++k) weights[to + k * step] = partials[from + k];
      });
    });
  }

  Tiling tiling_;
  BoxScratch places_;
  Index boxes_, chunks_;  ///< A task takes one chunk of neighbouring boxes.
  ConvolutionRoutines<Real> routines_ = convolution_routines<Real>();
  ThreadPool* pool_;
  ScratchSlots slots_;
};

template <class Real>
std::unique_ptr<Kernel> typed_convolution(const KernelRequest& request, ThreadPool& pool) {
  const ConvolutionSizes sizes = straightened(convolution_sizes(request));
  const bool weight_gradient = request.operation == &convolution_weight_gradient_operation;
  const std::vector<Correlation> correlations = request.operation == &convolution_input_gradient_operation
                                                    ? backward_correlations(sizes)
                                                    : std::vector{forward_correlation(sizes)};
  std::vector<CorrelationKernel<Real>> parts;
  std::size_t workspace_bytes = 0;
  for (const Correlation& correlation : correlations) {
    const std::optional<Tiling> tiling = choose_tiling(correlation, weight_gradient, sizeof(Real),
                                                       convolution_routines<Real>().lanes, request.workspace_cap);
    // The plain kernel needs no workspace at all.
    if (!tiling) return reference_convolution(request, pool);
    workspace_bytes =
        std::max(workspace_bytes, parts.emplace_back(*tiling, pool, request.workspace_cap).workspace_bytes());
  }

  const auto body = [parts, weight_gradient, biased = request.inputs.size() == 3,
                     size = request.output.shape.size()](const Buffers& buffers) {
    const Real *first = buffers.input<Real>(0), *second = buffers.input<Real>(1);
    Real* output = buffers.result<Real>();
    if (weight_gradient) {
      std::fill_n(output, size, Real(0));  // For the taps that only meet padding.
      parts[0].weight_gradient(first, second, output, buffers.workspace);
      return;
    }
    for (const CorrelationKernel<Real>& part : parts) {
      part.correlate(first, second, biased ? buffers.input<Real>(2) : nullptr, output, buffers.workspace);
    }
  };
  return make_kernel(body, workspace_bytes);
}

}  // namespace

std::unique_ptr<Kernel> tuned_convolution(const KernelRequest& request, ThreadPool& pool) {
  return with_real(request.output.dtype, [&]<class Real>(Real) { return typed_convolution<Real>(request, pool); });
}

}  // namespace fempinn::detail::cpu
