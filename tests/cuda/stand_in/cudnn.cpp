// cuDNN without a GPU. Every call goes on to the real library, and what it was told is noted on the way; a plain
// convolution then runs from those notes alone.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <vector>

#include <fempinn/cuda/cudnn.hpp>
#include <fempinn/cuda/description.hpp>

#include "stand_in.hpp"

namespace fempinn::stand_in {
namespace {

using detail::cuda::cudnn_library;
using Name = cudnnBackendAttributeName_t;

const detail::cuda::CudnnLibrary& real_cudnn() {
  static const detail::cuda::CudnnLibrary library = cudnn_library();
  return library;
}

const detail::cuda::Description& h100() {
  static const auto description = detail::cuda::read_description({});
  return description;
}

/// What a descriptor was told. Numbers, pointers and descriptors are all eight bytes wide, or are widened.
struct Notes {
  cudnnBackendDescriptorType_t type;
  std::map<Name, std::vector<Index>> numbers;
  std::map<Name, std::shared_ptr<Notes>> parts;
  std::map<Name, double> scales;
};
std::map<cudnnBackendDescriptor_t, std::shared_ptr<Notes>> notes;

cudnnStatus_t create_noted(cudnnBackendDescriptorType_t type, cudnnBackendDescriptor_t* descriptor) {
  const cudnnStatus_t status = real_cudnn().BackendCreateDescriptor(type, descriptor);
  notes[*descriptor] = std::make_shared<Notes>(Notes{type});
  return status;
}

cudnnStatus_t destroy_noted(cudnnBackendDescriptor_t descriptor) {
  notes.erase(descriptor);
  return real_cudnn().BackendDestroyDescriptor(descriptor);
}

cudnnStatus_t describe_h100(cudnnBackendDescriptor_t properties) {
  return real_cudnn().BackendSetAttribute(properties, CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                          std::ssize(h100().json), h100().json.data());
}

cudnnStatus_t set_h100(cudnnBackendDescriptor_t descriptor, Name name) {
  static cudnnBackendDescriptor_t properties = nullptr;
  if (!properties) {
    real_cudnn().BackendCreateDescriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR, &properties);
    describe_h100(properties);
    real_cudnn().BackendFinalize(properties);
  }
  return real_cudnn().BackendSetAttribute(descriptor, name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 1, &properties);
}

cudnnStatus_t set_noted(cudnnBackendDescriptor_t descriptor, Name name, cudnnBackendAttributeType_t type, Index count,
                        const void* values) {
  // There is no handle without a GPU, so wherever one is given the H100's description stands in.
  if (name == CUDNN_ATTR_DEVICEPROP_HANDLE) return describe_h100(descriptor);
  if (name == CUDNN_ATTR_EXECUTION_PLAN_HANDLE) return set_h100(descriptor, CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP);
  if (name == CUDNN_ATTR_OPERATIONGRAPH_HANDLE) return CUDNN_STATUS_SUCCESS;
  if (name == CUDNN_ATTR_ENGINEHEUR_MODE) set_h100(descriptor, CUDNN_ATTR_ENGINEHEUR_DEVICEPROP);

  Notes& noted = *notes.at(descriptor);
  if (type == CUDNN_TYPE_INT64 || type == CUDNN_TYPE_VOID_PTR) {
    noted.numbers[name].resize(count);
    std::memcpy(noted.numbers[name].data(), values, count * sizeof(Index));
  } else if (type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_CONVOLUTION_MODE) {
    noted.numbers[name] = {*static_cast<const int*>(values)};
  } else if (type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE) {
    noted.scales[name] =
        type == CUDNN_TYPE_FLOAT ? *static_cast<const float*>(values) : *static_cast<const double*>(values);
  } else if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR) {
    noted.parts[name] = notes.at(*static_cast<const cudnnBackendDescriptor_t*>(values));
  }
  return real_cudnn().BackendSetAttribute(descriptor, name, type, count, values);
}

/// The configurations that a heuristic fills in are for its graph.
cudnnStatus_t get_noted(cudnnBackendDescriptor_t descriptor, Name name, cudnnBackendAttributeType_t type, Index room,
                        Index* count, void* values) {
  for (Index k = 0; name == CUDNN_ATTR_ENGINEHEUR_RESULTS && k < room; ++k) {
    notes.at(static_cast<cudnnBackendDescriptor_t*>(values)[k])->parts = notes.at(descriptor)->parts;
  }
  return real_cudnn().BackendGetAttribute(descriptor, name, type, room, count, values);
}

/// [N, C, D, H, W]
struct StridedTensor {
  void* data;
  std::vector<Index> extents, strides;
  bool is_double;

  Index offset(Index n, const std::array<Index, 3>& point) const {
    return n * strides[0] + point[0] * strides[2] + point[1] * strides[3] + point[2] * strides[4];
  }
  Index span() const {
    return offset(extents[0] - 1, {extents[2] - 1, extents[3] - 1, extents[4] - 1}) + (extents[1] - 1) * strides[1] + 1;
  }
  Index points() const { return extents[2] * extents[3] * extents[4]; }
  std::array<Index, 3> point(Index k) const {
    return {k / (extents[3] * extents[4]), k / extents[4] % extents[3], k % extents[4]};
  }
  std::vector<double> read() const {
    require_device_memory(data, span() * (is_double ? 8 : 4));
    if (is_double) return {static_cast<double*>(data), static_cast<double*>(data) + span()};
    return {static_cast<float*>(data), static_cast<float*>(data) + span()};
  }
  void write(const std::vector<double>& values) const {
    if (is_double) std::copy(values.begin(), values.end(), static_cast<double*>(data));
    if (!is_double) std::copy(values.begin(), values.end(), static_cast<float*>(data));
  }
};

/// The attributes of one of the three operations.
struct Pass {
  std::array<Name, 3> tensors;  ///< x, w, y.
  int output;
  Name geometry, alpha, beta;
};

Pass pass_of(cudnnBackendDescriptorType_t type) {
#define FEMPINN_PASS(pass, x, w, y, output)                                                                           \
  Pass {                                                                                                              \
    {CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##x, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##w,                    \
     CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##y},                                                                  \
        output, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_ALPHA, \
        CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_BETA                                                                \
  }
  if (type == CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR) return FEMPINN_PASS(FORWARD, X, W, Y, 2);
  if (type == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) return FEMPINN_PASS(BWD_DATA, DX, W, DY, 0);
  return FEMPINN_PASS(BWD_FILTER, X, DW, DY, 1);
#undef FEMPINN_PASS
}

/// All three operations are derivatives of one sum of products x w y.
void convolve_plainly(const Notes& operation, const std::array<StridedTensor, 3>& tensors) {
  const Pass pass = pass_of(operation.type);
  const auto& geometry = operation.parts.at(pass.geometry)->numbers;
  if (geometry.at(CUDNN_ATTR_CONVOLUTION_CONV_MODE)[0] != CUDNN_CROSS_CORRELATION) fault("the kernel is mirrored");
  const auto& strides = geometry.at(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  const auto& dilations = geometry.at(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  const auto& padding = geometry.at(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  const auto& [x, w, y] = tensors;
  std::array values{x.read(), w.read(), y.read()};
  const double alpha = operation.scales.at(pass.alpha), beta = operation.scales.at(pass.beta);
  for (double& value : values[pass.output]) value = beta == 0 ? 0 : beta * value;

  const int first = (pass.output + 1) % 3, second = (pass.output + 2) % 3;
  for (Index k = 0; k < y.extents[0] * y.points() * w.points(); ++k) {
    const Index n = k / (y.points() * w.points());
    const auto point = y.point(k / w.points() % y.points()), tap = w.point(k % w.points());
    std::array<Index, 3> source{};
    bool inside = true;
    for (int axis = 0; axis < 3; ++axis) {
      source[axis] = point[axis] * strides[axis] + tap[axis] * dilations[axis] - padding[axis];
      inside = inside && source[axis] >= 0 && source[axis] < x.extents[2 + axis];
    }
    for (Index o = 0; inside && o < w.extents[0]; ++o) {
      const std::array at{&values[0][x.offset(n, source)], &values[1][w.offset(o, tap)],
                          &values[2][y.offset(n, point) + o * y.strides[1]]};
      const std::array step{x.strides[1], w.strides[1], Index{0}};
      for (Index i = 0; i < w.extents[1]; ++i) {
        at[pass.output][i * step[pass.output]] += alpha * at[first][i * step[first]] * at[second][i * step[second]];
      }
    }
  }
  tensors[pass.output].write(values[pass.output]);
}

StridedTensor bound_tensor(const Notes& tensor, const Notes& pointers) {
  const auto& ids = pointers.numbers.at(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto position = std::find(ids.begin(), ids.end(), tensor.numbers.at(CUDNN_ATTR_TENSOR_UNIQUE_ID)[0]);
  const Index address = pointers.numbers.at(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS).at(position - ids.begin());
  if (address % tensor.numbers.at(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT)[0] != 0) fault("a tensor is not aligned");
  return {reinterpret_cast<void*>(address), tensor.numbers.at(CUDNN_ATTR_TENSOR_DIMENSIONS),
          tensor.numbers.at(CUDNN_ATTR_TENSOR_STRIDES),
          tensor.numbers.at(CUDNN_ATTR_TENSOR_DATA_TYPE)[0] == CUDNN_DATA_DOUBLE};
}

cudnnStatus_t execute_plainly(cudnnHandle_t, cudnnBackendDescriptor_t plan, cudnnBackendDescriptor_t pack) {
  Index bytes = 0, count = 0;
  real_cudnn().BackendGetAttribute(plan, CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &count, &bytes);
  enqueue([bytes, noted_plan = std::weak_ptr(notes.at(plan)), pointers = *notes.at(pack)] {
    if (noted_plan.expired()) fault("a graph outlived its cuDNN plan");
    const Notes& configuration = *noted_plan.lock()->parts.at(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG);
    const Notes& operation =
        *configuration.parts.at(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH)->parts.at(CUDNN_ATTR_OPERATIONGRAPH_OPS);
    const auto tensor = [&](int k) {
      return bound_tensor(*operation.parts.at(pass_of(operation.type).tensors[k]), pointers);
    };
    auto* workspace = reinterpret_cast<void*>(pointers.numbers.at(CUDNN_ATTR_VARIANT_PACK_WORKSPACE)[0]);
    use_as_scratch(workspace, bytes);
    convolve_plainly(operation, {tensor(0), tensor(1), tensor(2)});
    use_as_scratch(workspace, bytes);
  });
  return CUDNN_STATUS_SUCCESS;
}

}  // namespace

void replace_cudnn_execution() {
  auto& library = cudnn_library() = real_cudnn();
  library.Create = [](cudnnHandle_t* handle) {
    *handle = reinterpret_cast<cudnnHandle_t>(&notes);
    return CUDNN_STATUS_SUCCESS;
  };
  library.Destroy = [](cudnnHandle_t) { return CUDNN_STATUS_SUCCESS; };
  library.SetStream = [](cudnnHandle_t, cudaStream_t stream) {
    note_stream(stream);
    return CUDNN_STATUS_SUCCESS;
  };
  library.BackendCreateDescriptor = create_noted;
  library.BackendDestroyDescriptor = destroy_noted;
  library.BackendSetAttribute = set_noted;
  library.BackendGetAttribute = get_noted;
  library.BackendExecute = execute_plainly;
  replace_lstm_execution();
}

}  // namespace fempinn::stand_in
