#include <fempinn/io/hdf5/call.hpp>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/hdf5/virtual.hpp>

namespace fempinn::detail {
namespace {

std::recursive_mutex hdf5_mutex;

/// Puts the innermost entry of HDF5's error stack in words that a user can act on.
std::string explained(const std::string& cause) {
  const auto mentions = [&](std::string_view words) { return cause.find(words) != std::string::npos; };
  // The error number is read from the text, since HDF5's later calls may have changed errno.
  constexpr std::string_view marker = "errno = ";
  const int system_error = mentions(marker) ? std::atoi(cause.c_str() + cause.find(marker) + marker.size()) : 0;
  if (mentions("unable to lock") && system_error == EWOULDBLOCK) return "another program has it open for writing";
  if (system_error != 0) return std::generic_category().message(system_error);
  if (mentions("already open for write")) {
    return "another program has it open for writing, or ended without closing it. If that has ended, h5clear -s mends "
           "it";
  }
  if (mentions("checksum")) return "it is damaged: its checksum does not match";
  if (mentions("version number")) {
    return fmt::format(
        "it is in a newer format than HDF5 {}.{} reads, or is damaged ({}). In h5py, write it without "
        "libver=\"latest\"",
        H5_VERS_MAJOR, H5_VERS_MINOR, cause);
  }
  return cause;
}

}  // namespace

herr_t suit_locking_to(const std::filesystem::path& file, hid_t access) {
  const int handle = ::open(file.c_str(), O_RDONLY | O_CLOEXEC);
  if (handle < 0) return 0;
  const bool has_locks = flock(handle, LOCK_SH | LOCK_NB) == 0 || errno == EWOULDBLOCK;
  close(handle);
  return has_locks ? 0 : H5Pset_file_locking(access, false, true);
}

Hdf5Silence::Hdf5Silence() : lock_(hdf5_mutex) {
  unsigned is_new_style = 1;
#ifndef H5_NO_DEPRECATED_SYMBOLS
  // Asking for a handler in the other style than it was set in is itself an error.
  H5Eauto_is_v2(H5E_DEFAULT, &is_new_style);
  if (!is_new_style) H5Eget_auto1(&old_style_handler_, &data_);
#endif
  if (is_new_style) H5Eget_auto2(H5E_DEFAULT, &handler_, &data_);
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
}

Hdf5Silence::~Hdf5Silence() {
  H5Eclear2(H5E_DEFAULT);  // Errors left on a thread that ends keep HDF5 from closing, of which it complains at exit.
  H5Eset_auto2(H5E_DEFAULT, handler_, data_);
#ifndef H5_NO_DEPRECATED_SYMBOLS
  if (old_style_handler_) H5Eset_auto1(old_style_handler_, data_);
#endif
}

Hdf5Call::~Hdf5Call() {
  for (const hid_t id : held_) H5Idec_ref(id);
}

Hdf5Object Hdf5Call::adopt(hid_t id, std::string path) const {
  Hdf5Object adopted;
  adopted.id_.reset(new std::int64_t(check(id)), [](const std::int64_t* last) {
    const Hdf5Silence silence;
    H5Idec_ref(*last);
    delete last;
  });
  adopted.sources_ = object_.sources_;
  adopted.file_ = object_.file_;
  adopted.compresses_ = object_.compresses_;
  adopted.path_ = std::move(path);
  return adopted;
}

void Hdf5Call::read(hid_t type, void* values, hid_t memory, hid_t stored) {
  if (object_.virtual_) return object_.virtual_->read(*this, type, values, memory, stored);
  check(H5Iget_type(id()) == H5I_ATTR ? H5Aread(id(), type, values)
                                      : H5Dread(id(), type, memory, stored, H5P_DEFAULT, values));
}

hid_t Hdf5Call::open_file(const std::filesystem::path& file) {
  const hid_t access = bounded_access();
  check(suit_locking_to(file, access));
  return H5Fopen(file.c_str(), H5F_ACC_RDONLY, access);
}

hid_t Hdf5Call::bounded_access() {
  const hid_t access = hold(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_cache(access, 0, 0, 0, 1));  // Samples are cached by StoredArray, which knows how they will be read.
  H5AC_cache_config_t metadata{.version = H5AC__CURR_CACHE_CONFIG_VERSION};
  check(H5Pget_mdc_config(access, &metadata));
  metadata.set_initial_size = true;
  metadata.initial_size = metadata.min_size = metadata.max_size = std::size_t{64} << 10;
  metadata.incr_mode = H5C_incr__off;
  metadata.flash_incr_mode = H5C_flash_incr__off;
  metadata.decr_mode = H5C_decr__off;
  check(H5Pset_mdc_config(access, &metadata));
  return access;
}

void Hdf5Call::report() const {
  // The innermost entry of the stack is the cause, and the others are the calls that led there.
  std::string cause;
  const auto take_innermost = [](unsigned, const H5E_error2_t* entry, void* text) -> herr_t {
    if (entry->maj_num == H5E_PLUGIN || !entry->desc) return 0;  // The search for a filter, which the next one names.
    *static_cast<std::string*>(text) = entry->desc;
    return 1;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, take_innermost, &cause);
  cause = explained(cause);
  if (kind_ == writing) fail(Failure::computation, "{} cannot be written: {}", object_.file_, cause);
  refuse("{} cannot be read: {}", object_.place(), cause);
}

}  // namespace fempinn::detail
