#include <fempinn/autodiff/storage.hpp>

#include <algorithm>
#include <numeric>
#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t conversion_values = 1 << 15;

template <class T>
constexpr DType dtype_of = std::is_same_v<T, float>    ? DType::float32
                           : std::is_same_v<T, double> ? DType::float64
                                                       : DType::int32;

template <class Given, class Stored>
void upload_converted(Backend& backend, std::span<const Given> values, std::span<Stored> buffer, std::byte* device) {
  for (std::size_t done = 0; done < values.size(); done += buffer.size()) {
    const std::size_t count = std::min(buffer.size(), values.size() - done);
    std::copy_n(values.begin() + done, count, buffer.begin());
    backend.upload(std::as_bytes(buffer.first(count)), device + done * sizeof(Stored));
  }
}

template <class Given, class Stored>
void download_converted(Backend& backend, const std::byte* device, std::span<Stored> buffer, std::span<Given> values) {
  for (std::size_t done = 0; done < values.size(); done += buffer.size()) {
    const std::size_t count = std::min(buffer.size(), values.size() - done);
    backend.download(device + done * sizeof(Stored), std::as_writable_bytes(buffer.first(count)));
    std::copy_n(buffer.begin(), count, values.begin() + done);
  }
}

}  // namespace

int Storage::add(std::string name, Role role, const TensorType& type) {
  if (arena_) refuse("variable '{}' comes too late: the engine's memory is already bound", name);
  if (std::any_of(type.shape.begin(), type.shape.end(), [](Index extent) { return extent < 0; })) {
    refuse("variable '{}': {} is not a shape", name, type.shape.text());
  }
  if (std::accumulate(type.shape.begin(), type.shape.end(), 1.0, std::multiplies()) > 0x1p50) {
    fail(Failure::memory, "variable '{}': no memory holds the shape {}", name, type.shape.text());
  }
  entries_.push_back({std::move(name), role, type, variable_bytes_});
  variable_bytes_ += round_up(type.bytes(), arena_alignment);
  return static_cast<int>(entries_.size()) - 1;
}

void Storage::defer(std::function<void()> fill, std::size_t scratch_bytes) {
  if (arena_) refuse("a deferred fill comes too late: the engine's memory is already bound");
  deferred_.push_back(std::move(fill));
  reserve_host(scratch_bytes);
}

void Storage::reserve_host(std::size_t bytes) { setup_bytes_ = std::max(setup_bytes_, bytes); }

void Storage::allocate(std::size_t arena_bytes) {
  release_free_heap();
  arena_ = backend_->allocate(std::max(arena_bytes, arena_alignment));
  narrow_.resize(conversion_values);
  wide_.resize(conversion_values);
}

void Storage::fill() {
  for (std::function<void()>& fill : std::exchange(deferred_, {})) std::exchange(fill, nullptr)();
  release_free_heap();
}

const Storage::Entry& Storage::checked(int variable, DType given, std::size_t count, Index offset) const {
  const Entry& entry = entries_[variable];
  if ((given == DType::int32) != (entry.type.dtype == DType::int32)) {
    refuse("variable '{}' holds {}, not {}", entry.name, name_of(entry.type.dtype), name_of(given));
  }
  if (offset < 0 || offset + static_cast<Index>(count) > entry.type.shape.size()) {
    refuse("variable '{}' of shape {} has no room for {} values from position {}", entry.name, entry.type.shape.text(),
           count, offset);
  }
  return entry;
}

template <class T>
void Storage::write(int variable, std::span<const T> values, Index offset) {
  const Entry& entry = checked(variable, dtype_of<T>, values.size(), offset);
  if (values.empty()) return;
  if (!arena_) {
    auto later = [this, variable, offset, copy = std::vector(values.begin(), values.end())] {
      write<T>(variable, copy, offset);
    };
    return defer(std::move(later), 0);
  }
  std::byte* device = arena() + entry.offset + offset * size_of(entry.type.dtype);
  if (entry.type.dtype == dtype_of<T>) {
    backend_->upload(std::as_bytes(values), device);
  } else if (entry.type.dtype == DType::float32) {
    upload_converted(*backend_, values, std::span(narrow_), device);
  } else {
    upload_converted(*backend_, values, std::span(wide_), device);
  }
}

template <class T>
void Storage::read(int variable, std::span<T> values, Index offset) {
  const Entry& entry = checked(variable, dtype_of<T>, values.size(), offset);
  if (!arena_) refuse("variable '{}' cannot be read before the engine's memory is bound", entry.name);
  if (values.empty()) return;
  const std::byte* device = arena() + entry.offset + offset * size_of(entry.type.dtype);
  if (entry.type.dtype == dtype_of<T>) {
    backend_->download(device, std::as_writable_bytes(values));
  } else if (entry.type.dtype == DType::float32) {
    download_converted(*backend_, device, std::span(narrow_), values);
  } else {
    download_converted(*backend_, device, std::span(wide_), values);
  }
}

template void Storage::write(int, std::span<const float>, Index);
template void Storage::write(int, std::span<const double>, Index);
template void Storage::write(int, std::span<const std::int32_t>, Index);
template void Storage::read(int, std::span<float>, Index);
template void Storage::read(int, std::span<double>, Index);
template void Storage::read(int, std::span<std::int32_t>, Index);

}  // namespace fempinn::detail
