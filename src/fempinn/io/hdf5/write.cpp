#include <algorithm>
#include <array>

#include <fempinn/io/hdf5/call.hpp>

namespace fempinn::detail {
namespace {

hid_t native_hdf5_type(Hdf5Values::Type type) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_DOUBLE};
  return types[static_cast<std::size_t>(type)];
}

/// Nothing has a time stamp, so that equal results make equal files.
hid_t create_hdf5_group(Hdf5Call& call, const std::string& path) {
  const hid_t creation = call.hold(H5Pcreate(H5P_GROUP_CREATE));
  call.check(H5Pset_obj_track_times(creation, false));
  return H5Gcreate2(call.id(), path.c_str(), H5P_DEFAULT, creation, H5P_DEFAULT);
}

/// The groups that HDF5 would make on the way by itself have time stamps.
void add_hdf5_parents(Hdf5Call& call, const std::string& path) {
  for (std::size_t slash = path.find('/', 1); slash != std::string::npos; slash = path.find('/', slash + 1)) {
    const std::string parent = path.substr(0, slash);
    if (call.check(H5Lexists(call.id(), parent.c_str(), H5P_DEFAULT)) == 0) call.hold(create_hdf5_group(call, parent));
  }
}

/// HDF5 holds a chunk in memory to sum or to check it. One of this size, 512 KiB, stays in a processor's cache.
constexpr Index most_chunk_values = Index{1} << 16;

/// Neighbouring values, in pieces that divide the array evenly.
Shape chunk_for(Shape shape) {
  Index room = most_chunk_values;
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    shape[axis] = divide_up(shape[axis], divide_up(shape[axis], room));
    room /= shape[axis];
  }
  return shape;
}

/// With a `chunk` of no axes the values lie in the dataset's header, and share its checksum.
Hdf5Object create_hdf5_dataset(Hdf5Call& call, const std::string& path, Hdf5Values::Type type, hid_t space,
                               const Shape& chunk) {
  const hid_t creation = call.hold(H5Pcreate(H5P_DATASET_CREATE));
  call.check(H5Pset_obj_track_times(creation, false));
  if (chunk.rank() == 0) {
    call.check(H5Pset_layout(creation, H5D_COMPACT));
  } else {
    call.check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
    call.check(H5Pset_chunk(creation, chunk.rank(), hdf5_extents(chunk).data()));
    if (call.object().compresses()) {
      call.check(H5Pset_shuffle(creation));
      call.check(H5Pset_deflate(creation, 1));
    }
    call.check(H5Pset_fletcher32(creation));
  }
  add_hdf5_parents(call, path);
  return call.adopt(
      H5Dcreate2(call.id(), path.c_str(), native_hdf5_type(type), space, H5P_DEFAULT, creation, H5P_DEFAULT),
      call.object().path() + "/" + path);
}

void write_hdf5_attribute(Hdf5Call& call, const std::string& name, hid_t type, const void* value) {
  const hid_t space = call.hold(H5Screate(H5S_SCALAR));
  const hid_t attribute = call.hold(H5Aexists(call.id(), name.c_str()) > 0
                                        ? H5Aopen(call.id(), name.c_str(), H5P_DEFAULT)
                                        : H5Acreate2(call.id(), name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
  call.check(H5Awrite(attribute, type, value));
}

void write_hdf5_rows(Hdf5Call& call, Index first, const Shape& rows, Hdf5Values values) {
  const std::vector<hsize_t> extents = hdf5_extents(rows);
  std::vector<hsize_t> start(extents.size());
  start[0] = first;
  const hid_t stored = call.hold(H5Dget_space(call.id()));
  call.check(H5Sselect_hyperslab(stored, H5S_SELECT_SET, start.data(), nullptr, extents.data(), nullptr));
  const hid_t memory = call.hold(H5Screate_simple(rows.rank(), extents.data(), nullptr));
  call.check(H5Dwrite(call.id(), native_hdf5_type(values.type), memory, stored, H5P_DEFAULT, values.data));
}

}  // namespace

Hdf5Object Hdf5Object::create(const std::filesystem::path& file, const std::string& shown_name,
                              std::size_t user_bytes) {
  Hdf5Object unopened;
  unopened.file_ = shown_name;
  Hdf5Call call(unopened, Hdf5Call::writing);
  const hid_t creation = call.hold(H5Pcreate(H5P_FILE_CREATE));
  call.check(H5Pset_userblock(creation, user_bytes));
  call.check(H5Pset_obj_track_times(creation, false));
  const hid_t access = call.bounded_access();
  // This is the first format in which the index of a dataset's chunks has a checksum too.
  call.check(H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110));
  // A StagedFile has locked it already, and on NFS the two locks would conflict.
  call.check(H5Pset_file_locking(access, false, true));
  Hdf5Object root = call.adopt(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, creation, access), "");
  root.set_attribute("format_version", &first_format_version);
  return root;
}

Hdf5Object Hdf5Object::add_group(const std::string& path) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  add_hdf5_parents(call, path);
  return call.adopt(create_hdf5_group(call, path), path_ + "/" + path);
}

Hdf5Object Hdf5Object::add_dataset(const std::string& path, const Shape& shape, Hdf5Values values) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t space = call.hold(H5Screate_simple(shape.rank(), hdf5_extents(shape).data(), nullptr));
  Hdf5Object added = create_hdf5_dataset(call, path, values.type, space, shape.size() > 0 ? chunk_for(shape) : Shape{});
  if (shape.size() == 0) return added;
  call.check(H5Dwrite(*added.id_, native_hdf5_type(values.type), H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data));
  return added;
}

Hdf5Object Hdf5Object::add_array(const std::string& path, Index size, Index block) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t space = call.hold(H5Screate_simple(1, hdf5_extents({size}).data(), nullptr));
  return create_hdf5_dataset(call, path, Hdf5Values::Type::float64, space, size > 0 ? Shape{block} : Shape{});
}

void Hdf5Object::write_values(Index first, std::span<const double> values) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  write_hdf5_rows(call, first, {std::ssize(values)}, values.data());
}

Hdf5Object Hdf5Object::add_series(const std::string& path, const Shape& row, Hdf5Values::Type type,
                                  Index chunk_rows) const {
  std::vector<hsize_t> extents = hdf5_extents(row);
  extents.insert(extents.begin(), 0);
  std::vector<hsize_t> limits = extents;
  limits[0] = H5S_UNLIMITED;
  constexpr Index fewest_values = 512;  // Small rows share a chunk.
  Shape chunk{std::max<Index>(fewest_values / row.size(), chunk_rows)};
  for (const Index extent : chunk_for(row)) chunk.append(extent);

  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t space = call.hold(H5Screate_simple(chunk.rank(), extents.data(), limits.data()));
  return create_hdf5_dataset(call, path, type, space, chunk);
}

void Hdf5Object::append(Index rows, Hdf5Values values) const {
  const Shape before = shape();
  Hdf5Call call(*this, Hdf5Call::writing);
  call.check(H5Dset_extent(*id_, hdf5_extents(before.with(0, before[0] + rows)).data()));
  write_hdf5_rows(call, before[0], before.with(0, rows), values);
}

void Hdf5Object::set_attribute(const std::string& name, const std::string& value) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t type = call.hold(H5Tcopy(H5T_C_S1));
  call.check(H5Tset_size(type, H5T_VARIABLE));
  call.check(H5Tset_cset(type, H5T_CSET_UTF8));
  const char* characters = value.c_str();
  write_hdf5_attribute(call, name, type, static_cast<const void*>(&characters));
}

void Hdf5Object::set_attribute(const std::string& name, Hdf5Values number) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  write_hdf5_attribute(call, name, native_hdf5_type(number.type), number.data);
}

void Hdf5Object::flush() const {
  const Hdf5Call call(*this, Hdf5Call::writing);
  call.check(H5Fflush(*id_, H5F_SCOPE_LOCAL));
}

}  // namespace fempinn::detail
