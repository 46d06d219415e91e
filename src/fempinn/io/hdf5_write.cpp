#include <algorithm>
#include <array>

#include <fempinn/io/hdf5_call.hpp>

namespace fempinn::detail {
namespace {

hid_t native_hdf5_type(Hdf5Values::Type type) {
  const std::array types{H5T_NATIVE_UINT8, H5T_NATIVE_INT32, H5T_NATIVE_INT64, H5T_NATIVE_DOUBLE};
  return types[static_cast<std::size_t>(type)];
}

hid_t hdf5_link_creation(Hdf5Call& call) {
  const hid_t creation = call.hold(H5Pcreate(H5P_LINK_CREATE));
  call.check(H5Pset_create_intermediate_group(creation, 1));
  return creation;
}

/// Without time stamps, so that equal results make equal files.
hid_t hdf5_dataset_creation(Hdf5Call& call) {
  const hid_t creation = call.hold(H5Pcreate(H5P_DATASET_CREATE));
  call.check(H5Pset_obj_track_times(creation, false));
  call.check(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  return creation;
}

void write_hdf5_attribute(Hdf5Call& call, const std::string& name, hid_t type, const void* value) {
  const hid_t space = call.hold(H5Screate(H5S_SCALAR));
  const hid_t attribute = call.hold(H5Acreate2(call.id(), name.c_str(), type, space, H5P_DEFAULT, H5P_DEFAULT));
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
  const hid_t access = call.bounded_access();
  // A StagedFile has locked it already, and on NFS the two locks would conflict.
  call.check(H5Pset_file_locking(access, false, true));
  Hdf5Object root = call.adopt(H5Fcreate(file.c_str(), H5F_ACC_TRUNC, creation, access), "");
  root.set_attribute("format_version", &file_format_version);
  return root;
}

Hdf5Object Hdf5Object::add_group(const std::string& path) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t group = H5Gcreate2(*id_, path.c_str(), hdf5_link_creation(call), H5P_DEFAULT, H5P_DEFAULT);
  return call.adopt(group, path_ + "/" + path);
}

Hdf5Object Hdf5Object::add_dataset(const std::string& path, const Shape& shape, Hdf5Values values) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  const hid_t type = native_hdf5_type(values.type);
  const hid_t space = call.hold(H5Screate_simple(shape.rank(), hdf5_extents(shape).data(), nullptr));
  const hid_t dataset =
      H5Dcreate2(*id_, path.c_str(), type, space, hdf5_link_creation(call), hdf5_dataset_creation(call), H5P_DEFAULT);
  Hdf5Object added = call.adopt(dataset, path_ + "/" + path);
  if (shape.size() > 0 && values.data) call.check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values.data));
  return added;
}

Hdf5Object Hdf5Object::add_array(const std::string& path, Index size) const {
  return add_dataset(path, {size}, static_cast<const double*>(nullptr));
}

void Hdf5Object::write_values(Index first, std::span<const double> values) const {
  Hdf5Call call(*this, Hdf5Call::writing);
  write_hdf5_rows(call, first, {std::ssize(values)}, values.data());
}

Hdf5Object Hdf5Object::add_series(const std::string& path, const Shape& row, Hdf5Values::Type type) const {
  std::vector<hsize_t> extents = hdf5_extents(row);
  extents.insert(extents.begin(), 0);
  std::vector<hsize_t> limits = extents, chunk = extents;
  limits[0] = H5S_UNLIMITED;
  // Small rows share a chunk. A large one is split evenly, since HDF5 takes no chunk of 4 GB.
  constexpr Index fewest_values = 512, most_values = Index{1} << 27;
  chunk[0] = std::max<Index>(fewest_values / row.size(), 1);
  if (row.size() > most_values) chunk[1] = divide_up(row[0], divide_up(row.size(), most_values));

  Hdf5Call call(*this, Hdf5Call::writing);
  const int rank = row.rank() + 1;
  const hid_t creation = hdf5_dataset_creation(call);
  call.check(H5Pset_chunk(creation, rank, chunk.data()));
  const hid_t space = call.hold(H5Screate_simple(rank, extents.data(), limits.data()));
  const hid_t dataset =
      H5Dcreate2(*id_, path.c_str(), native_hdf5_type(type), space, hdf5_link_creation(call), creation, H5P_DEFAULT);
  return call.adopt(dataset, path_ + "/" + path);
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
