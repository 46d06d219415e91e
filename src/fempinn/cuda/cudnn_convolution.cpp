#include <fempinn/cuda/cudnn_convolution.hpp>

#include <algorithm>
#include <array>

#include <fempinn/nn/convolution_operation.hpp>

namespace fempinn::detail::cuda {
namespace {

/// cuDNN's ids for the first input, the second, and the output.
constexpr std::array<Index, 3> operand_ids{1, 2, 3};

/// What one of the three operations calls its attributes. Operands are in the order of operand_ids.
struct ConvolutionNames {
  cudnnBackendDescriptorType_t operation;
  std::array<cudnnBackendAttributeName_t, 3> operands;
  cudnnBackendAttributeName_t geometry, alpha, beta;
};

ConvolutionNames convolution_names(const Operation* operation) {
#define FEMPINN_NAMES(pass, first, second, output)                                                          \
  {CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##first, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##second,   \
   CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_##output},                                                     \
      CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_CONV_DESC, CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_ALPHA, \
      CUDNN_ATTR_OPERATION_CONVOLUTION_##pass##_BETA
  if (operation == &convolution_operation) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR, FEMPINN_NAMES(FORWARD, X, W, Y)};
  }
  if (operation == &convolution_input_gradient_operation) {
    return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR, FEMPINN_NAMES(BWD_DATA, DY, W, DX)};
  }
  return {CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR, FEMPINN_NAMES(BWD_FILTER, X, DY, DW)};
#undef FEMPINN_NAMES
}

/// cuDNN lists axes as N, C, D, H, W; the strides make that channels-last.
Descriptor channels_last_tensor(const TensorType& type, Index id) {
  const Shape& shape = type.shape;
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, cudnn_type(type.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, std::array{shape[0], shape[4], shape[1], shape[2], shape[3]})
      .set(CUDNN_ATTR_TENSOR_STRIDES, std::array{shape.inner(0), Index{1}, shape.inner(1), shape.inner(2), shape[4]})
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id)
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, Index{arena_alignment})
      .finalize();
}

Descriptor convolution_geometry(const ConvolutionSizes& sizes, DType dtype) {
  const std::array padding{sizes.kernel[0] / 2, sizes.kernel[1] / 2, sizes.kernel[2] / 2};
  const Index stride = sizes.stride;
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, cudnn_type(dtype))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, Index{3})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, padding)
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, std::array<Index, 3>{1, 1, 1})
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, std::array{stride, stride, stride})
      .finalize();
}

Descriptor convolution_graph(const KernelRequest& request, const Cudnn& cudnn) {
  const ConvolutionNames names = convolution_names(request.operation);
  const std::array types{request.inputs[0], request.inputs[1], request.output};
  Descriptor operation(names.operation);
  for (int k = 0; k < 3; ++k) operation.set(names.operands[k], channels_last_tensor(types[k], operand_ids[k]));
  operation.set(names.geometry, convolution_geometry(convolution_sizes(request), request.output.dtype));
  if (request.output.dtype == DType::float64) {
    operation.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  Descriptor graph(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR);
  if (cudnn.handle()) graph.set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, cudnn.handle());
  return graph.set(CUDNN_ATTR_OPERATIONGRAPH_OPS, operation.finalize()).finalize();
}

/// The configurations that cuDNN's heuristic offers, best first.
std::vector<Descriptor> engine_configurations(const Descriptor& graph, cudnnBackendHeurMode_t mode,
                                              const Cudnn& cudnn) {
  Descriptor heuristic(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR);
  heuristic.set(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode);
  if (!cudnn.handle()) heuristic.set(CUDNN_ATTR_ENGINEHEUR_DEVICEPROP, cudnn.properties());
  if (!heuristic.try_finalize()) return {};
  const Index count = heuristic.read(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
  return heuristic.children(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, count);
}

bool engine_is_acceptable(const Descriptor& configuration, bool tensor_cores) {
  const Descriptor engine =
      configuration.children(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINE_DESCRIPTOR, 1).at(0);
  std::array<cudnnBackendNumericalNote_t, 32> numerics{};
  std::array<cudnnBackendBehaviorNote_t, 32> behaviours{};
  const Index numeric_count = engine.read(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_TYPE_NUMERICAL_NOTE, 32, &numerics);
  const Index behaviour_count = engine.read(CUDNN_ATTR_ENGINE_BEHAVIOR_NOTE, CUDNN_TYPE_BEHAVIOR_NOTE, 32, &behaviours);
  const auto spoils_numbers = [&](cudnnBackendNumericalNote_t note) {
    return note == CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC || note == CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS ||
           note == CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION ||
           (note == CUDNN_NUMERICAL_NOTE_TENSOR_CORE && !tensor_cores);
  };
  // A compiler at run time would take seconds, and host memory that no plan knows of.
  return std::none_of(numerics.begin(), numerics.begin() + numeric_count, spoils_numbers) &&
         std::count(behaviours.begin(), behaviours.begin() + behaviour_count,
                    CUDNN_BEHAVIOR_NOTE_RUNTIME_COMPILATION) == 0;
}

}  // namespace

std::optional<CudnnConvolution> CudnnConvolution::choose(const KernelRequest& request, const Gpu& gpu) {
  const Cudnn& cudnn = *gpu.cudnn;
  const Descriptor graph = convolution_graph(request, cudnn);
  const bool tensor_cores = gpu.tf32 || request.output.dtype == DType::float64;
  for (const auto mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
    for (const Descriptor& configuration : engine_configurations(graph, mode, cudnn)) {
      if (!engine_is_acceptable(configuration, tensor_cores)) continue;
      Descriptor plan(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR);
      if (cudnn.handle()) {
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, cudnn.handle());
      } else {
        plan.set(CUDNN_ATTR_EXECUTION_PLAN_DEVICEPROP, cudnn.properties());
      }
      if (!plan.set(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, configuration).try_finalize()) continue;
      Index bytes = 0;
      plan.read(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &bytes);
      const auto workspace = static_cast<std::size_t>(bytes);
      if (workspace <= request.workspace_cap) return CudnnConvolution(cudnn.handle(), plan, workspace);
    }
  }
  return std::nullopt;
}

void CudnnConvolution::run(const Buffers& buffers) const {
  const std::array<const void*, 3> operands{buffers.inputs[0], buffers.inputs[1], buffers.output};
  Descriptor pointers(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR);
  pointers.set(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, operand_ids)
      .set(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, 3, operands.data())
      .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, buffers.workspace)
      .finalize();
  check(cudnn_library().BackendExecute(handle_, plan_.get(), pointers.get()), "starting a convolution");
}

}  // namespace fempinn::detail::cuda
