#include <fempinn/cuda/lstm.hpp>

#include <array>

#include <fempinn/core/fail.hpp>
#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/cuda/status.hpp>
#include <fempinn/nn/lstm_operation.hpp>

namespace fempinn::detail::cuda {
namespace {

template <class Object>
std::shared_ptr<Object> create_descriptor(cudnnStatus_t (*create)(Object**), cudnnStatus_t (*destroy)(Object*)) {
  Object* object = nullptr;
  check(create(&object), "creating a descriptor");
  return {object, destroy};
}

class CudnnLstm final : public Kernel {
 public:
  CudnnLstm(const KernelRequest& request, const Gpu& gpu)
      : stream_(gpu.stream),
        handle_(gpu.cudnn->handle()),
        sizes_(request.attributes.as<LstmSizes>()),
        dtype_(request.output.dtype),
        forward_(request.operation == &lstm_operation) {
    if (!handle_) {
      estimate_memory();
      return;
    }
    describe();
    std::size_t weights = 0;
    check(cudnn_.GetRNNWeightSpaceSize(handle_, layer_.get(), &weights), "sizing an LSTM");
    if (weights != weight_bytes()) fail(Failure::device, "this cuDNN lays out an LSTM's weights in an unknown way");
    check(cudnn_.GetRNNTempSpaceSizes(handle_, layer_.get(), CUDNN_FWD_MODE_TRAINING, input_.get(), &workspace_bytes_,
                                      &reserve_bytes_),
          "sizing an LSTM");
  }

  std::size_t workspace_bytes() const override { return forward_ ? workspace_bytes_ : spare_offset() + reserve_bytes_; }
  std::size_t reserve_bytes() const override { return forward_ ? reserve_bytes_ : 0; }
  void run(const Buffers& buffers) const override { forward_ ? run_forward(buffers) : run_backward(buffers); }

 private:
  std::size_t bytes_of(Index values) const { return static_cast<std::size_t>(values) * size_of(dtype_); }
  std::size_t weight_bytes() const { return bytes_of(sizes_.weight_count()); }
  Index states() const { return sizes_.length * sizes_.batch * sizes_.hidden; }

  /// cuDNN's backward pass overwrites the reserve, so it gets a copy, here in the workspace.
  std::size_t spare_offset() const { return round_up(workspace_bytes_, arena_alignment); }

  std::byte* reserve_behind(const void* output) const {
    return static_cast<std::byte*>(const_cast<void*>(output)) + round_up(bytes_of(states()), arena_alignment);
  }

  /// cuDNN gives these sizes only on a GPU. There version 9.19 reserves five values for each state, and its workspace
  /// is 8 MiB, the weights and up to about four values for each state.
  void estimate_memory() {
    reserve_bytes_ = bytes_of(5 * states()) + 1024;
    workspace_bytes_ = bytes_of(7 * states()) + weight_bytes() + (std::size_t{9} << 20);
  }

  std::shared_ptr<cudnnRNNDataStruct> sequence_of(Index features) const {
    auto sequence = create_descriptor(cudnn_.CreateRNNDataDescriptor, cudnn_.DestroyRNNDataDescriptor);
    const std::vector<int> lengths(sizes_.batch, static_cast<int>(sizes_.length));
    check(cudnn_.SetRNNDataDescriptor(sequence.get(), cudnn_type(dtype_), CUDNN_RNN_DATA_LAYOUT_SEQ_MAJOR_PACKED,
                                      sizes_.length, sizes_.batch, features, lengths.data(), nullptr),
          "describing a sequence");
    return sequence;
  }

  void describe() {
    const cudnnDataType_t type = cudnn_type(dtype_);
    const int batch = static_cast<int>(sizes_.batch), hidden = static_cast<int>(sizes_.hidden);
    layer_ = create_descriptor(cudnn_.CreateRNNDescriptor, cudnn_.DestroyRNNDescriptor);
    check(cudnn_.SetRNNDescriptor_v8(layer_.get(), CUDNN_RNN_ALGO_STANDARD, CUDNN_LSTM, CUDNN_RNN_SINGLE_INP_BIAS,
                                     CUDNN_UNIDIRECTIONAL, CUDNN_LINEAR_INPUT, type, type, CUDNN_FMA_MATH,
                                     sizes_.inputs, hidden, hidden, 1, nullptr, CUDNN_RNN_PADDED_IO_DISABLED),
          "describing an LSTM");
    input_ = sequence_of(sizes_.inputs);
    output_ = sequence_of(hidden);
    state_ = create_descriptor(cudnn_.CreateTensorDescriptor, cudnn_.DestroyTensorDescriptor);
    const std::array extents{1, batch, hidden}, strides{batch * hidden, hidden, 1};
    check(cudnn_.SetTensorNdDescriptor(state_.get(), type, 3, extents.data(), strides.data()), "describing a state");
  }

  // Null states are zeros, or not wanted.

  void run_forward(const Buffers& buffers) const {
    check(cudnn_.RNNForward(handle_, layer_.get(), CUDNN_FWD_MODE_TRAINING, nullptr, input_.get(), buffers.inputs[0],
                            output_.get(), buffers.output, state_.get(), nullptr, nullptr, state_.get(), nullptr,
                            nullptr, weight_bytes(), buffers.inputs[1], workspace_bytes_, buffers.workspace,
                            reserve_bytes_, reserve_behind(buffers.output)),
          "starting an LSTM");
  }

  void run_backward(const Buffers& buffers) const {
    const void* h = buffers.inputs[2];
    std::byte* spare = static_cast<std::byte*>(buffers.workspace) + spare_offset();
    check(cudaMemcpyAsync(spare, reserve_behind(h), reserve_bytes_, cudaMemcpyDeviceToDevice, stream_.handle()),
          "copying an LSTM's reserve");
    check(cudnn_.RNNBackwardData_v8(handle_, layer_.get(), nullptr, output_.get(), h, buffers.inputs[3], input_.get(),
                                    buffers.result<std::byte>() + weight_bytes(), state_.get(), nullptr, nullptr,
                                    nullptr, state_.get(), nullptr, nullptr, nullptr, weight_bytes(), buffers.inputs[1],
                                    workspace_bytes_, buffers.workspace, reserve_bytes_, spare),
          "starting an LSTM's backward pass");
    stream_.fill(buffers.output, 0, weight_bytes());  // cuDNN can only add to the weights' gradient.
    check(cudnn_.RNNBackwardWeights_v8(handle_, layer_.get(), CUDNN_WGRAD_MODE_ADD, nullptr, input_.get(),
                                       buffers.inputs[0], state_.get(), nullptr, output_.get(), h, weight_bytes(),
                                       buffers.output, workspace_bytes_, buffers.workspace, reserve_bytes_, spare),
          "starting an LSTM's weight gradient");
  }

  const CudnnLibrary& cudnn_ = cudnn_library();
  Stream stream_;
  cudnnHandle_t handle_;
  LstmSizes sizes_;
  DType dtype_;
  bool forward_;
  std::size_t workspace_bytes_ = 0, reserve_bytes_ = 0;
  std::shared_ptr<cudnnRNNStruct> layer_;
  std::shared_ptr<cudnnRNNDataStruct> input_, output_;
  std::shared_ptr<cudnnTensorStruct> state_;
};

}  // namespace

std::unique_ptr<Kernel> lstm_kernel(const KernelRequest& request, const Gpu& gpu) {
  return std::make_unique<CudnnLstm>(request, gpu);
}

}  // namespace fempinn::detail::cuda
