#include <fempinn/cuda/cudnn.hpp>

#include <dlfcn.h>

#include <algorithm>
#include <array>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail::cuda {
namespace {

/// The first release that plans for a described GPU.
constexpr std::size_t oldest_cudnn = 90800;

CudnnLibrary load_cudnn() {
  void* file = dlopen("libcudnn.so.9", RTLD_NOW);
#ifdef FEMPINN_CUDNN_LIBRARY
  if (!file) file = dlopen(FEMPINN_CUDNN_LIBRARY, RTLD_NOW);
#endif
  if (!file) fail(Failure::device, "cuDNN 9 was not found: put the folder of libcudnn.so.9 in LD_LIBRARY_PATH");
  const auto find = [&](const char* name) {
    void* function = dlsym(file, name);
    if (!function) fail(Failure::device, "libcudnn.so.9 has no {}", name);
    return function;
  };
  CudnnLibrary library{};
#define FEMPINN_CUDNN_LOOKUP(name) library.name = reinterpret_cast<decltype(library.name)>(find("cudnn" #name));
  FEMPINN_CUDNN_FUNCTIONS(FEMPINN_CUDNN_LOOKUP)
#undef FEMPINN_CUDNN_LOOKUP
  if (const std::size_t version = library.GetVersion(); version < oldest_cudnn) {
    fail(Failure::device, "cuDNN {}.{} is too old: fempinn needs 9.8", version / 10000, version / 100 % 100);
  }
  return library;
}

}  // namespace

CudnnLibrary& cudnn_library() {
  static CudnnLibrary library = load_cudnn();
  return library;
}

void check(cudnnStatus_t status, const char* doing) {
  if (status == CUDNN_STATUS_SUCCESS) return;
  std::array<char, 512> reason{};
  cudnn_library().GetLastErrorString(reason.data(), reason.size());
  fail(status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED ? Failure::memory : Failure::computation,
       "cuDNN failed while {}: {} {}", doing, cudnn_library().GetErrorString(status), reason.data());
}

// NOLINTNEXTLINE(bugprone-exception-escape): a descriptor exists only once the library is loaded.
Descriptor::State::~State() {
  if (descriptor) static_cast<void>(cudnn_library().BackendDestroyDescriptor(descriptor));
}

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  check(cudnn_library().BackendCreateDescriptor(type, &state_->descriptor), "creating a descriptor");
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Index count,
                            const void* values) {
  check(cudnn_library().BackendSetAttribute(get(), name, type, count, values), "setting an attribute");
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, std::span<const Index> values) {
  return set(name, CUDNN_TYPE_INT64, std::ssize(values), values.data());
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name, const Descriptor& other) {
  state_->sources.push_back(other.state_);
  return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.get());
}

Descriptor& Descriptor::finalize() {
  check(cudnn_library().BackendFinalize(get()), "finalising a descriptor");
  return *this;
}

bool Descriptor::try_finalize() {
  const cudnnStatus_t status = cudnn_library().BackendFinalize(get());
  if (CUDNN_STATUS_CATEGORY(status) == CUDNN_STATUS_NOT_SUPPORTED) return false;
  check(status, "finalising a descriptor");
  return true;
}

Index Descriptor::read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, Index room,
                       void* values) const {
  Index count = 0;
  check(cudnn_library().BackendGetAttribute(get(), name, type, room, &count, values), "reading an attribute");
  return count;
}

std::vector<Descriptor> Descriptor::children(cudnnBackendAttributeName_t name, cudnnBackendDescriptorType_t type,
                                             Index most) const {
  std::vector<Descriptor> found;
  std::vector<cudnnBackendDescriptor_t> slots;
  for (Index k = 0; k < most; ++k) {
    slots.push_back(found.emplace_back(type).get());
    found.back().state_->sources.push_back(state_);
  }
  const Index count = most == 0 ? 0 : read(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most, slots.data());
  found.erase(found.begin() + std::min(count, most), found.end());
  return found;
}

Cudnn::Cudnn(cudaStream_t stream) {
  cudnnHandle_t handle = nullptr;
  check(cudnn_library().Create(&handle), "starting");
  handle_.reset(handle, cudnn_library().Destroy);
  check(cudnn_library().SetStream(handle, stream), "taking its stream");
  properties_.set(CUDNN_ATTR_DEVICEPROP_HANDLE, CUDNN_TYPE_HANDLE, handle).finalize();
}

Cudnn::Cudnn(const std::string& json) {
  properties_.set(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json), json.data()).finalize();
}

std::string Cudnn::description() const {
  std::string json(properties_.read(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, 0, nullptr), '\0');
  properties_.read(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, std::ssize(json), json.data());
  return json.substr(0, json.find('\0'));
}

}  // namespace fempinn::detail::cuda
