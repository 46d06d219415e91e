// What the reading and the writing halves of Hdf5Object share.
#pragma once

#include <array>
#include <climits>
#include <mutex>

#include <hdf5.h>

#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// Keeps HDF5 from printing its error stack, and then gives the caller's own handler back. Some builds of HDF5 have one
/// handler for all threads, so only one thread at a time is silenced.
class Hdf5Silence {
 public:
  Hdf5Silence();
  ~Hdf5Silence();

 private:
  std::lock_guard<std::recursive_mutex> lock_;
  H5E_auto2_t handler_ = nullptr;
  herr_t (*old_style_handler_)(void*) = nullptr;
  void* data_ = nullptr;
};

/// One operation on an object. It turns HDF5's statuses into errors, and closes the identifiers that it was handed.
class Hdf5Call {
 public:
  enum Kind { reading, writing };

  Hdf5Call(const Hdf5Object& object, Kind kind) : object_(object), kind_(kind) {}
  ~Hdf5Call();

  const Hdf5Object& object() const { return object_; }
  hid_t id() const { return *object_.id_; }

  template <class Status>
  Status check(Status status) const {
    if (status < 0) report();
    return status;
  }
  /// Checks an identifier, which then lasts as long as this call.
  hid_t hold(hid_t id) { return held_.emplace_back(check(id)); }
  /// Checks an identifier, and makes it an object of the same file.
  Hdf5Object adopt(hid_t id, std::string path) const;

  /// H5Aread or H5Dread, of the `stored` selection into that of `memory`.
  void read(hid_t type, void* values, hid_t memory = H5S_ALL, hid_t stored = H5S_ALL);
  /// H5Fopen, to read. It takes a lock that keeps writers out, where the file system has locks.
  hid_t open_file(const std::filesystem::path& file);

  /// File access whose caches have a small fixed size, so that memory does not grow with the file.
  hid_t bounded_access();

 private:
  [[noreturn]] void report() const;

  Hdf5Silence silence_;
  const Hdf5Object& object_;
  Kind kind_;
  std::vector<hid_t> held_;
};

/// HDF5 refuses to open a file on a file system that has no locks, unless `access` tells it to take none.
herr_t suit_locking_to(const std::filesystem::path& file, hid_t access);

/// A name from one of HDF5's functions that take a buffer and its size.
template <class Get>
std::string hdf5_name(const Hdf5Call& call, const Get& get) {
  std::array<char, PATH_MAX> name{};
  call.check(get(name.data(), name.size() - 1));
  return name.data();
}

inline std::vector<hsize_t> hdf5_extents(const Shape& shape) { return {shape.begin(), shape.end()}; }

}  // namespace fempinn::detail
