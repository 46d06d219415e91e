// cuDNN, loaded when first needed: a run on the CPU does not pay for it, and the program starts without it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <cudnn.h>

#include <fempinn/core/shape.hpp>

// clang-format off
#define FEMPINN_CUDNN_FUNCTIONS(X)                                                                                  \
  X(GetVersion) X(GetErrorString) X(GetLastErrorString) X(Create) X(Destroy) X(SetStream)                           \
  X(BackendCreateDescriptor) X(BackendDestroyDescriptor) X(BackendSetAttribute) X(BackendGetAttribute)              \
  X(BackendFinalize) X(BackendExecute)                                                                              \
  X(CreateTensorDescriptor) X(SetTensorNdDescriptor) X(DestroyTensorDescriptor)                                     \
  X(CreateRNNDescriptor) X(SetRNNDescriptor_v8) X(DestroyRNNDescriptor)                                             \
  X(CreateRNNDataDescriptor) X(SetRNNDataDescriptor) X(DestroyRNNDataDescriptor)                                    \
  X(GetRNNWeightSpaceSize) X(GetRNNTempSpaceSizes) X(RNNForward) X(RNNBackwardData_v8) X(RNNBackwardWeights_v8)
// clang-format on

namespace fempinn::detail::cuda {

/// cudnnCreate is cudnn_library().Create, and so on.
struct CudnnLibrary {
#define FEMPINN_CUDNN_POINTER(name) decltype(&cudnn##name) name;
  FEMPINN_CUDNN_FUNCTIONS(FEMPINN_CUDNN_POINTER)
#undef FEMPINN_CUDNN_POINTER
};

/// Fails with Failure::device if the library is not installed.
CudnnLibrary& cudnn_library();

/// Throws unless the call succeeded. `doing` completes "cuDNN failed while ...".
void check(cudnnStatus_t status, const char* doing);

inline cudnnDataType_t cudnn_type(DType dtype) {
  return dtype == DType::float64 ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

/// A descriptor of the graph API. It keeps alive those that it was given.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const { return state_->descriptor; }

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const T& value) {
    return set(name, type, 1, &value);
  }
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Index count, const void* values);
  Descriptor& set(cudnnBackendAttributeName_t name, std::span<const Index> values);
  Descriptor& set(cudnnBackendAttributeName_t name, Index value) { return set(name, CUDNN_TYPE_INT64, value); }
  Descriptor& set(cudnnBackendAttributeName_t name, const Descriptor& other);

  Descriptor& finalize();
  /// False where cuDNN does not support what is described.
  bool try_finalize();

  /// Returns how many values there are, of which up to `room` are copied.
  Index read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Index room, void* values) const;
  /// The descriptors that an attribute holds, up to `most` of them.
  std::vector<Descriptor> children(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                   Index most) const;

 private:
  struct State {
    cudnnBackendDescriptor_t descriptor = nullptr;
    std::vector<std::shared_ptr<State>> sources;
    ~State();
  };
  std::shared_ptr<State> state_;
};

/// cuDNN for one GPU, which is either here or only described.
class Cudnn {
 public:
  /// Opens cuDNN on the current device.
  explicit Cudnn(cudaStream_t stream);
  /// Stands for a GPU that is only planned for, from the text that `description` gave.
  explicit Cudnn(const std::string& json);

  /// Null if the GPU is only described.
  cudnnHandle_t handle() const { return handle_.get(); }
  const Descriptor& properties() const { return properties_; }
  /// The GPU's properties as JSON.
  std::string description() const;

 private:
  std::shared_ptr<cudnnContext> handle_;
  Descriptor properties_{CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR};
};

}  // namespace fempinn::detail::cuda
