#include <fempinn/io/hdf5/virtual.hpp>

#include <algorithm>
#include <map>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/hdf5/sources.hpp>

namespace fempinn::detail {
namespace {

using Extents = std::array<hsize_t, H5S_MAX_RANK>;

/// A selection that repeats or stretches without end along one axis, so that it can follow a source that grows.
struct EndlessSelection {
  int axis;
  Extents start, stride, count, block;

  static std::optional<EndlessSelection> of(const Hdf5Call& call, hid_t space) {
    if (H5Sget_select_type(space) != H5S_SEL_HYPERSLABS || H5Sis_regular_hyperslab(space) <= 0) return std::nullopt;
    EndlessSelection found{};
    call.check(H5Sget_regular_hyperslab(space, found.start.data(), found.stride.data(), found.count.data(),
                                        found.block.data()));
    for (; found.axis < H5Sget_simple_extent_ndims(space); ++found.axis) {
      if (found.count[found.axis] == H5S_UNLIMITED || found.block[found.axis] == H5S_UNLIMITED) return found;
    }
    return std::nullopt;
  }

  /// How many of the slices that it selects along its axis lie within `shape`.
  hsize_t slices_in(const Shape& shape) const {
    const hsize_t length = std::max<hsize_t>(shape[axis], start[axis]) - start[axis];
    if (block[axis] == H5S_UNLIMITED) return length;
    return length / stride[axis] * block[axis] + std::min(length % stride[axis], block[axis]);
  }

  /// Selects only the first `slices` of them: whole blocks, and then a part of one.
  void cut(const Hdf5Call& call, hid_t space, hsize_t slices) {
    const auto select = [&](H5S_seloper_t how) {
      call.check(H5Sselect_hyperslab(space, how, start.data(), stride.data(), count.data(), block.data()));
    };
    const hsize_t length = std::min(block[axis], slices);
    block[axis] = length;
    count[axis] = slices / length;
    select(H5S_SELECT_SET);
    if (slices % length == 0) return;
    start[axis] += count[axis] * stride[axis];
    count[axis] = 1;
    block[axis] = slices % length;
    select(H5S_SELECT_OR);
  }
};

}  // namespace

VirtualDataset::VirtualDataset(const Hdf5Object& dataset, hid_t creation, int depth) : depth_(depth) {
  if (depth == limits::virtual_depth) {
    refuse("{} has virtual datasets in a ring, or nested more than {} deep", dataset.place(), depth);
  }
  const Hdf5Call call(dataset, Hdf5Call::reading);
  call.check(H5Iinc_ref(creation));
  creation_ = call.adopt(creation, dataset.path());
  const std::filesystem::path parent =
      hdf5_name(call, [&](char* text, std::size_t size) { return H5Fget_name(call.id(), text, size); });
  std::size_t count = 0;
  call.check(H5Pget_virtual_count(creation, &count));

  std::map<std::pair<std::string, std::string>, std::size_t> numbers;
  std::vector<std::size_t> source_of(count);
  for (std::size_t i = 0; i < count; ++i) {
    const auto mapped = [&](auto get) {
      return hdf5_name(call, [&](char* text, std::size_t size) { return get(creation, i, text, size); });
    };
    const std::string name = mapped(H5Pget_virtual_filename), path = mapped(H5Pget_virtual_dsetname);
    const auto [entry, is_new] = numbers.emplace(std::pair(name, path), sources_.size());
    source_of[i] = entry->second;
    if (!is_new) continue;
    sources_.push_back({name == "." ? "" : dataset.sources_->admit_mapped(call, parent, name), path});
    const Hdf5Object& source = open_source(dataset, entry->second);
    sources_.back().shape = source.shape();
    sources_.back().coverage = source.coverage(-1);
  }
  shape_ = dataset.shape();  // Only now, since HDF5 opens the sources of endless mappings to find it.
  for (std::size_t i = 0; i < count; ++i) add_mapping(dataset, creation, i, source_of[i]);
}

void VirtualDataset::add_mapping(const Hdf5Object& dataset, hid_t creation, std::size_t index, std::size_t source) {
  const Hdf5Call call(dataset, Hdf5Call::reading);
  Mapping mapping{source, call.adopt(H5Pget_virtual_srcspace(creation, index), dataset.path()),
                  call.adopt(H5Pget_virtual_vspace(creation, index), dataset.path())};
  const hid_t from = *mapping.from.id_, to = *mapping.to.id_;
  const Shape& shape = sources_[source].shape;
  const auto require = [&](bool fits) {
    if (fits) return;
    const std::filesystem::path& file = sources_[source].file;
    refuse("{} takes values that {} in {} does not have: its shape is {}", dataset.place(), sources_[source].path,
           file.empty() ? "the same file" : file.string(), shape.text());
  };
  if (H5Sget_select_type(to) == H5S_SEL_NONE) return;
  // A mapping does not store the extents of its source.
  require(H5Sget_select_type(from) == H5S_SEL_ALL || H5Sget_simple_extent_ndims(from) == shape.rank());
  require(H5Sget_simple_extent_ndims(to) == shape_.rank());
  call.check(H5Sset_extent_simple(from, shape.rank(), hdf5_extents(shape).data(), nullptr));
  call.check(H5Sset_extent_simple(to, shape_.rank(), hdf5_extents(shape_).data(), nullptr));
  std::optional endless_from = EndlessSelection::of(call, from), endless_to = EndlessSelection::of(call, to);
  if (endless_from && endless_to) {
    const hsize_t slices = endless_from->slices_in(shape);
    if (slices == 0) return;
    endless_from->cut(call, from, slices);
    endless_to->cut(call, to, slices);
  }
  require(H5Sselect_valid(from) > 0 && H5Sget_select_npoints(from) == H5Sget_select_npoints(to));
  if (H5Sselect_valid(to) <= 0) refuse("{} maps values that lie outside its shape {}", dataset.place(), shape_.text());
  mapping.low.resize(shape_.rank());
  mapping.high.resize(shape_.rank());
  if (shape_.rank() > 0) call.check(H5Sget_select_bounds(to, mapping.low.data(), mapping.high.data()));
  mappings_.push_back(std::move(mapping));
}

const Hdf5Object& VirtualDataset::open_source(const Hdf5Object& dataset, std::size_t source) {
  const std::filesystem::path& file = sources_[source].file;
  if (!file.empty()) dataset.sources_->require_unchanged(file);
  if (open_number_ == source) return open_;
  open_number_.reset();
  open_ = {};
  Hdf5Object unopened = dataset;
  if (!file.empty()) unopened.file_ += fmt::format(" (its source {})", file.string());
  Hdf5Call call(unopened, Hdf5Call::reading);
  const hid_t root = call.hold(file.empty() ? H5Iget_file_id(call.id()) : call.open_file(file));
  open_ = dataset.sources_->open(call, root, sources_[source].path, depth_ + 1);
  open_number_ = source;
  return open_;
}

void VirtualDataset::read(Hdf5Call& call, hid_t type, void* values, hid_t memory, hid_t stored) {
  if (stored == H5S_ALL) memory = stored = call.hold(H5Dget_space(call.id()));
  if (H5Tget_class(type) != H5T_STRING) {
    double fill = 0;  // No type of number that is read is larger.
    call.check(H5Pget_fill_value(*creation_.id_, type, &fill));
    call.check(H5Dfill(&fill, type, values, type, memory));
  }
  Extents low{}, high{};
  if (shape_.rank() > 0) call.check(H5Sget_select_bounds(stored, low.data(), high.data()));
  for (const Mapping& mapping : mappings_) {
    bool is_near = true;
    for (int axis = 0; axis < shape_.rank(); ++axis) {
      is_near = is_near && mapping.low[axis] <= high[axis] && low[axis] <= mapping.high[axis];
    }
    if (!is_near) continue;
    Hdf5Call selections(call.object(), Hdf5Call::reading);
    const hid_t target = selections.hold(H5Sselect_project_intersection(stored, memory, *mapping.to.id_));
    if (H5Sget_select_npoints(target) == 0) continue;
    const hid_t origin = selections.hold(H5Sselect_project_intersection(*mapping.to.id_, *mapping.from.id_, stored));
    Hdf5Call(open_source(call.object(), mapping.source), Hdf5Call::reading).read(type, values, target, origin);
  }
}

Hdf5Coverage VirtualDataset::coverage(Hdf5Call& call, int axis) const {
  Hdf5Coverage found{.slices = std::vector<bool>(axis < 0 ? 1 : shape_[axis])};
  Index values = 0;
  for (const Mapping& mapping : mappings_) {
    const Hdf5Coverage& source = sources_[mapping.source].coverage;
    if (!source.is_whole && !source.slices[0]) continue;
    if (source.is_whole) values += call.check(H5Sget_select_npoints(*mapping.to.id_));
    if (axis < 0) {
      found.slices[0] = true;
      continue;
    }
    std::vector<hsize_t> low = mapping.low, high = mapping.high;
    for (hsize_t slice = mapping.low[axis]; slice <= mapping.high[axis]; ++slice) {
      low[axis] = high[axis] = slice;
      if (found.slices[slice]) continue;
      found.slices[slice] = call.check(H5Sselect_intersect_block(*mapping.to.id_, low.data(), high.data())) > 0;
    }
  }
  // Mappings may overlap, and are then counted twice.
  found.is_whole = values >= shape_.size() && std::count(found.slices.begin(), found.slices.end(), false) == 0;
  return found;
}

}  // namespace fempinn::detail
