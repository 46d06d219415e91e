// An HDF5 file can declare any size in a few bytes. These hold what it declares against what it stores.

#include <algorithm>
#include <array>
#include <cmath>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/io/hdf5/sources.hpp>
#include <fempinn/io/hdf5/virtual.hpp>

namespace fempinn::detail {
namespace {

Hdf5Coverage chunk_coverage(Hdf5Call& call, hid_t creation, const Shape& shape, int axis) {
  std::array<hsize_t, Shape::max_rank> chunk{}, corner{};
  call.check(H5Pget_chunk(creation, shape.rank(), chunk.data()));
  Shape grid = shape;
  for (int k = 0; k < shape.rank(); ++k) grid[k] = divide_up(shape[k], static_cast<Index>(chunk[k]));
  hsize_t written = 0;
  call.check(H5Dget_num_chunks(call.id(), call.hold(H5Dget_space(call.id())), &written));
  if (static_cast<Index>(written) >= grid.size()) return {};
  if (axis < 0) return {false, {written > 0}};

  std::vector<bool> slices(shape[axis]);
  for (Index number = 0; number < grid.size() && written > 0; ++number) {
    for (int k = 0; k < shape.rank(); ++k) corner[k] = number / grid.inner(k) % grid[k] * chunk[k];
    // Some versions of HDF5 fail on a chunk that is not there, and some give it no bytes.
    hsize_t bytes = 0;
    if (slices[corner[axis]] || H5Dget_chunk_storage_size(call.id(), corner.data(), &bytes) < 0 || bytes == 0) continue;
    const auto first = static_cast<Index>(corner[axis]);
    std::fill_n(slices.begin() + first, std::min(static_cast<Index>(chunk[axis]), shape[axis] - first), true);
  }
  return {false, std::move(slices)};
}

}  // namespace

Index Hdf5Sources::most_entries() const { return limits::free_entries + bytes_ / limits::entry_bytes; }

void Hdf5Sources::check_chunks(Hdf5Call& call, hid_t dataset) {
  const hid_t creation = call.hold(H5Dget_create_plist(dataset));
  if (H5Pget_layout(creation) != H5D_CHUNKED) return;
  std::array<hsize_t, H5S_MAX_RANK> extents{}, chunk{};
  const int rank = call.check(H5Sget_simple_extent_dims(call.hold(H5Dget_space(dataset)), extents.data(), nullptr));
  call.check(H5Pget_chunk(creation, rank, chunk.data()));
  double bytes = static_cast<double>(H5Tget_size(call.hold(H5Dget_type(dataset)))), chunk_bytes = bytes, chunks = 1;
  for (int axis = 0; axis < rank; ++axis) {
    bytes *= static_cast<double>(extents[axis]);
    chunk_bytes *= static_cast<double>(chunk[axis]);
    chunks *= std::ceil(static_cast<double>(extents[axis]) / static_cast<double>(chunk[axis]));
  }
  // HDF5 spends time and memory on every chunk that a read touches, even one that was never written.
  const std::string place = call.object().place();
  if (chunks > static_cast<double>(most_entries())) {
    refuse("{} declares {:g} chunks, and a file of {} may have {}. If it was ever written, store it in larger chunks",
           place, chunks, bytes_text(bytes_), most_entries());
  }
  if (call.check(H5Pget_nfilters(creation)) == 0) return;
  if (chunk_bytes > bytes + limits::spare_chunk_bytes) {
    refuse("{} holds {:g} bytes in compressed chunks of {:g} bytes; store it in smaller chunks", place, bytes,
           chunk_bytes);
  }
  const double expansion = 3 * chunk_bytes;  // A filter's input, and its output before and after that has grown.
  require_memory(expansion, place + ": a compressed chunk");
  expansion_bytes_ = std::max(expansion_bytes_, static_cast<std::size_t>(expansion));
}

void Hdf5Sources::count_values(Index values, const Hdf5Object& array) {
  if (values_ + values > limits::free_items + limits::model_values_per_file_byte * bytes_) {
    refuse("{} declares {} values, which is more than a file of {} may hold", array.place(), values,
           bytes_text(bytes_));
  }
  values_ += values;
  require_memory(sizeof(double) * static_cast<double>(values), array.place());
}

void Hdf5Sources::count_members(Index members, const Hdf5Object& group) {
  members_ += members;
  if (members_ <= most_entries()) return;
  refuse("{}: links repeat this group more often than a file of {} may", group.place(), bytes_text(bytes_));
}

bool Hdf5Object::is_stored(Index slices) const {
  const Index values = shape().size();
  if (!sources_ || values <= limits::free_items) return true;
  Hdf5Call call(*this, Hdf5Call::reading);
  if (H5Iget_type(*id_) != H5I_DATASET) return true;  // An attribute is stored whole.
  check_chunks();                                     // Adding up the stored ones can take time for all.
  const hsize_t declared = virtual_ ? sources_->bytes() : H5Dget_storage_size(*id_);
  const auto bytes = static_cast<Index>(std::min<hsize_t>(declared, sources_->bytes()));
  return (values - limits::free_items) / limits::values_per_stored_byte < bytes ||
         (slices > 1 && bytes / Index{sizeof(double)} >= slices);
}

void Hdf5Object::require_stored() const {
  if (is_stored()) return;
  refuse("{} declares the shape {}, but the file stores next to none of it; was it ever written?", place(),
         shape().text());
}

Hdf5Coverage Hdf5Object::coverage(int axis) const {
  const Shape extents = shape();
  Hdf5Call call(*this, Hdf5Call::reading);
  if (virtual_) return virtual_->coverage(call, axis);
  if (H5Iget_type(*id_) != H5I_DATASET) return {};
  check_chunks();
  const hid_t creation = call.hold(H5Dget_create_plist(*id_));
  if (H5Pget_layout(creation) == H5D_CHUNKED) return chunk_coverage(call, creation, extents, axis);
  if (H5Dget_storage_size(*id_) > 0) return {};
  return {false, std::vector<bool>(axis < 0 ? 1 : extents[axis])};
}

bool Hdf5Object::has_fill_value() const {
  Hdf5Call call(*this, Hdf5Call::reading);
  H5D_fill_value_t kind = H5D_FILL_VALUE_DEFAULT;
  call.check(H5Pfill_value_defined(call.hold(H5Dget_create_plist(*id_)), &kind));
  return kind == H5D_FILL_VALUE_USER_DEFINED;
}

std::size_t Hdf5Object::expansion_bytes() const {
  const Hdf5Call call(*this, Hdf5Call::reading);
  return sources_ ? sources_->expansion_bytes() : 0;
}

void Hdf5Object::check_chunks() const {
  Hdf5Call call(*this, Hdf5Call::reading);
  if (sources_ && H5Iget_type(*id_) == H5I_DATASET) sources_->check_chunks(call, *id_);
}

}  // namespace fempinn::detail
