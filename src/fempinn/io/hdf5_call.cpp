#include <fempinn/io/hdf5_call.hpp>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

std::recursive_mutex hdf5_mutex;

}  // namespace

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
  adopted.path_ = std::move(path);
  return adopted;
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
  // From the text, since HDF5 has made further calls by now, which may have changed errno.
  constexpr std::string_view marker = "errno = ";
  const std::size_t number = cause.find(marker);
  const int system_error = number == std::string::npos ? 0 : std::atoi(cause.c_str() + number + marker.size());
  if (cause.starts_with("unable to lock") && system_error == EWOULDBLOCK) {
    cause = "another program has it open for writing";
  } else if (system_error != 0) {
    cause = std::generic_category().message(system_error);
  }
  if (kind_ == writing) fail(Failure::computation, "{} cannot be written: {}", object_.file_, cause);
  refuse("{} cannot be read: {}", object_.place(), cause);
}

}  // namespace fempinn::detail
