#include <algorithm>

#include <fempinn/cpu/network/factories.hpp>
#include <fempinn/cpu/network/routines.hpp>
#include <fempinn/nn/upsample.hpp>
#include <fempinn/nn/upsample_operation.hpp>

namespace fempinn::detail::cpu {
namespace {

/// Calls visit(coarse, fine) with the offsets of each fine point and of its feeder, within one coarse layer [h, w, C].
template <class Visitor>
void for_each_fed_point(const Shape& coarse, const Shape& fine, const std::vector<Index>& feeders, Index layer,
                        const Visitor& visit) {
  const Index sample = layer / coarse[1], channels = fine[4];
  const Index end = first_fine_position(layer % coarse[1] + 1, coarse[1], fine[1]);
  for (Index d = first_fine_position(layer % coarse[1], coarse[1], fine[1]); d < end; ++d) {
    for (Index h = 0; h < fine[2]; ++h) {
      const Index coarse_line = (layer * coarse[2] + coarse_position(h, coarse[2], fine[2])) * coarse[3];
      const Index fine_line = ((sample * fine[1] + d) * fine[2] + h) * fine[3];
      for (Index w = 0; w < fine[3]; ++w) visit((coarse_line + feeders[w]) * channels, (fine_line + w) * channels);
    }
  }
}

}  // namespace

std::unique_ptr<Kernel> tuned_upsample(const KernelRequest& request, ThreadPool& pool) {
  const bool adjoint = request.operation == &upsample_adjoint_operation;
  const Shape coarse = adjoint ? request.output.shape : request.inputs[0].shape;
  const Shape fine = adjoint ? request.inputs[0].shape : request.output.shape;
  std::vector<Index> feeders(fine[3]);
  for (Index w = 0; w < fine[3]; ++w) feeders[w] = coarse_position(w, coarse[3], fine[3]);

  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([=, &pool, add = convolution_routines<Real>().add](const Buffers& buffers) {
      const Real* input = buffers.input<Real>(0);
      Real* output = buffers.result<Real>();
      const Index channels = fine[4], layer_size = coarse.inner(1);
      pool.for_each(coarse[0] * coarse[1], [&](Index layer, int) {
        if (adjoint) std::fill_n(output + layer * layer_size, layer_size, Real(0));
        for_each_fed_point(coarse, fine, feeders, layer, [&](Index feeder, Index fed) {
          if (adjoint) {
            add(output + feeder, input + fed, channels);
          } else {
            std::copy_n(input + feeder, channels, output + fed);
          }
        });
      });
    });
  });
}

}  // namespace fempinn::detail::cpu
