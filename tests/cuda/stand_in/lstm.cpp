// cuDNN's LSTM, by the CPU's reference kernels. The forward pass leaves x in the reserve, and the backward pass for the
// data replaces it with the gradient of the weights, so the reserve is used, and spoiled, as cuDNN's is.
#include <cstring>
#include <map>
#include <vector>

#include <fempinn/cpu/backend.hpp>
#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/nn/lstm_operation.hpp>

#include "stand_in.hpp"

namespace fempinn::stand_in {
namespace {

using detail::LstmSizes;

/// The real descriptors can be read back only with more of cuDNN than the back end loads.
struct Described {
  LstmSizes sizes{};
  DType dtype = DType::float32;

  TensorType flat(Index values) const { return {{values}, dtype}; }
  TensorType x() const { return {{sizes.length, sizes.batch, sizes.inputs}, dtype}; }
  TensorType h() const { return {{sizes.length, sizes.batch, sizes.hidden}, dtype}; }
  TensorType weights() const { return flat(sizes.weight_count()); }
  std::size_t reserve_bytes() const { return std::max(x().bytes(), weights().bytes()); }
  std::size_t workspace_bytes() const { return h().bytes() + 100; }
};
std::map<const void*, Described> described;
detail::cuda::CudnnLibrary passed_on;

Described layer_of(cudnnRNNDescriptor_t layer, cudnnRNNDataDescriptor_t x) {
  Described result = described.at(x);
  result.sizes.hidden = described.at(layer).sizes.hidden;
  return result;
}

/// The output, and behind it the kernel's own reserve.
std::shared_ptr<std::byte> run_on_cpu(const detail::Operation& operation, const Described& layer,
                                      const std::vector<TensorType>& inputs, const TensorType& output,
                                      detail::Buffers buffers) {
  const auto cpu = detail::cpu_backend({.threads = 1, .reference = true});
  const auto kernel = cpu->prepare({&operation, detail::Attributes(layer.sizes), inputs, output, nullptr, SIZE_MAX});
  auto result = cpu->allocate(output.bytes() + kernel->reserve_bytes() + 2 * detail::arena_alignment);
  const auto workspace = cpu->allocate(kernel->workspace_bytes() + detail::arena_alignment);
  buffers.output = result.get();
  buffers.workspace = workspace.get();
  kernel->run(buffers);
  return result;
}

std::shared_ptr<std::byte> forward_on_cpu(const Described& layer, const void* x, const void* weights) {
  require_device_memory(x, layer.x().bytes());
  require_device_memory(weights, layer.weights().bytes());
  return run_on_cpu(detail::lstm_operation, layer, {layer.x(), layer.weights()}, layer.h(), {{x, weights}});
}

void copy_to_device(void* target, const void* source, std::size_t bytes) {
  require_device_memory(target, bytes);
  std::memcpy(target, source, bytes);
}

cudnnStatus_t enqueue_pass(const Described& layer, size_t weight_bytes, size_t workspace_bytes, void* workspace,
                           size_t reserve_bytes, const std::function<void()>& work) {
  if (weight_bytes != layer.weights().bytes() || workspace_bytes < layer.workspace_bytes() ||
      reserve_bytes < layer.reserve_bytes()) {
    return CUDNN_STATUS_BAD_PARAM;
  }
  enqueue([=] {
    use_as_scratch(workspace, workspace_bytes);
    work();
  });
  return CUDNN_STATUS_SUCCESS;
}

template <class Real>
void add_values(void* target, const void* source, Index count) {
  for (Index k = 0; k < count; ++k) static_cast<Real*>(target)[k] += static_cast<const Real*>(source)[k];
}

void note_descriptors(detail::cuda::CudnnLibrary& library) {
  library.SetRNNDescriptor_v8 = [](cudnnRNNDescriptor_t layer, auto algorithm, auto cell, auto bias, auto direction,
                                   auto input_mode, auto type, auto precision, auto math, int inputs, int hidden,
                                   auto... rest) {
    if (cell != CUDNN_LSTM || bias != CUDNN_RNN_SINGLE_INP_BIAS) return CUDNN_STATUS_NOT_SUPPORTED;
    described[layer] = {{0, 0, inputs, hidden}, type == CUDNN_DATA_DOUBLE ? DType::float64 : DType::float32};
    return passed_on.SetRNNDescriptor_v8(layer, algorithm, cell, bias, direction, input_mode, type, precision, math,
                                         inputs, hidden, rest...);
  };
  library.SetRNNDataDescriptor = [](cudnnRNNDataDescriptor_t data, auto type, auto layout, int length, int batch,
                                    int features, auto... rest) {
    described[data] = {{length, batch, features, 0}, type == CUDNN_DATA_DOUBLE ? DType::float64 : DType::float32};
    return passed_on.SetRNNDataDescriptor(data, type, layout, length, batch, features, rest...);
  };
  library.GetRNNWeightSpaceSize = [](cudnnHandle_t, cudnnRNNDescriptor_t layer, size_t* bytes) {
    *bytes = described.at(layer).weights().bytes();
    return CUDNN_STATUS_SUCCESS;
  };
  library.GetRNNTempSpaceSizes = [](cudnnHandle_t, auto layer, auto, auto x, size_t* workspace, size_t* reserve) {
    *workspace = layer_of(layer, x).workspace_bytes();
    *reserve = layer_of(layer, x).reserve_bytes();
    return CUDNN_STATUS_SUCCESS;
  };
}

}  // namespace

void replace_lstm_execution() {
  auto& library = detail::cuda::cudnn_library();
  passed_on = library;
  note_descriptors(library);
  library.RNNForward = [](auto, auto rnn, auto, auto, auto x_data, auto x, auto, auto y, auto, auto, auto, auto, auto,
                          auto, auto weight_bytes, auto weights, auto workspace_bytes, auto workspace,
                          auto reserve_bytes, auto reserve) {
    const Described layer = layer_of(rnn, x_data);
    return enqueue_pass(layer, weight_bytes, workspace_bytes, workspace, reserve_bytes, [=] {
      copy_to_device(y, forward_on_cpu(layer, x, weights).get(), layer.h().bytes());
      copy_to_device(reserve, x, layer.x().bytes());
    });
  };
  library.RNNBackwardData_v8 = [](auto, auto rnn, auto, auto, auto, auto dy, auto x_data, auto dx, auto, auto, auto,
                                  auto, auto, auto, auto, auto, auto weight_bytes, auto weights, auto workspace_bytes,
                                  auto workspace, auto reserve_bytes, auto reserve) {
    const Described layer = layer_of(rnn, x_data);
    return enqueue_pass(layer, weight_bytes, workspace_bytes, workspace, reserve_bytes, [=] {
      require_device_memory(dy, layer.h().bytes());
      const auto gradients =
          run_on_cpu(detail::lstm_backward_operation, layer, {layer.x(), layer.weights(), layer.h(), layer.h()},
                     layer.flat(layer.sizes.weight_count() + layer.x().shape.size()),
                     {{reserve, weights, forward_on_cpu(layer, reserve, weights).get(), dy}});
      copy_to_device(reserve, gradients.get(), weight_bytes);
      copy_to_device(dx, gradients.get() + weight_bytes, layer.x().bytes());
    });
  };
  library.RNNBackwardWeights_v8 = [](auto, auto rnn, auto, auto, auto x_data, auto, auto, auto, auto, auto,
                                     auto weight_bytes, auto gradient, auto workspace_bytes, auto workspace,
                                     auto reserve_bytes, auto reserve) {
    const Described layer = layer_of(rnn, x_data);
    return enqueue_pass(layer, weight_bytes, workspace_bytes, workspace, reserve_bytes, [=] {
      require_device_memory(gradient, weight_bytes);
      (layer.dtype == DType::float64 ? add_values<double> : add_values<float>)(gradient, reserve,
                                                                               layer.sizes.weight_count());
    });
  };
}

}  // namespace fempinn::stand_in
