#include <fempinn/io/hdf5_sources.hpp>

#include <algorithm>
#include <array>
#include <climits>
#include <exception>

#include <sys/stat.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>

namespace fempinn::detail {
namespace {

/// A name from one of HDF5's functions that take a buffer and its size.
template <class Get>
std::string hdf5_name(const Hdf5Call& call, const Get& get) {
  std::array<char, PATH_MAX> name{};
  call.check(get(name.data(), name.size() - 1));
  return name.data();
}

/// Where HDF5 looks for a file that `parent` links to or maps, in order.
std::vector<std::filesystem::path> hdf5_search_path(const std::filesystem::path& parent, std::filesystem::path name) {
  std::vector<std::filesystem::path> candidates;
  if (name.is_absolute()) candidates.push_back(std::exchange(name, name.filename()));
  std::error_code ignored;
  const std::filesystem::path resolved = std::filesystem::canonical(parent, ignored);
  candidates.insert(candidates.end(), {parent.parent_path() / name, name, resolved.parent_path() / name});
  return candidates;
}

}  // namespace

Hdf5Sources::Hdf5Sources(const std::filesystem::path& file, const ReadOptions& options) : options_(options) {
  add(file);
}

Hdf5Sources::Stamp Hdf5Sources::stamp_of(const std::filesystem::path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return {status.st_ino, status.st_size, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

bool Hdf5Sources::add(const std::filesystem::path& file) {
  const Stamp stamp = stamp_of(file);
  if (!known_.emplace(std::filesystem::weakly_canonical(file), stamp).second) return false;
  bytes_ += stamp.bytes;
  return true;
}

void Hdf5Sources::require_unchanged() const {
  for (const auto& [file, first] : known_) {
    const Stamp now = stamp_of(file);
    // An open file is safe from a rename or a removal.
    if (now.inode != first.inode || now == first) continue;
    refuse("{} was written to while its samples were being read; a job needs it unchanged until the end",
           file.string());
  }
}

/// HDF5 asks before it crosses an external link, wherever on the way that lies.
template <class Follow>
auto Hdf5Sources::following_links(Hdf5Call& call, const Follow& follow) {
  struct Crossing {
    Hdf5Sources& sources;
    const Hdf5Call& call;
    std::exception_ptr refusal;  // It must not pass through C.
  } crossing{*this, call};
  const auto ask = [](const char* parent, const char*, const char* name, const char*, unsigned*, hid_t,
                      void* data) -> herr_t {
    Crossing& state = *static_cast<Crossing*>(data);
    try {
      state.sources.require_permission(state.call, "an external link", name);
      state.sources.admit(state.call, name, hdf5_search_path(parent, name));
    } catch (...) {
      state.refusal = std::current_exception();
    }
    return state.refusal ? -1 : 0;
  };
  const hid_t access = call.hold(H5Pcreate(H5P_LINK_ACCESS));
  call.check(H5Pset_elink_cb(access, ask, &crossing));
  const auto status = follow(access);
  if (crossing.refusal) std::rethrow_exception(crossing.refusal);
  return call.check(status);
}

bool Hdf5Sources::has_link(Hdf5Call& call, hid_t group, const std::string& name) {
  return following_links(call, [&](hid_t access) { return H5Lexists(group, name.c_str(), access); }) > 0;
}

hid_t Hdf5Sources::open(Hdf5Call& call, hid_t group, const std::string& name, int depth) {
  const hid_t object =
      call.hold(following_links(call, [&](hid_t access) { return H5Oopen(group, name.c_str(), access); }));
  if (H5Iget_type(object) != H5I_DATASET) return object;
  const hid_t creation = call.hold(H5Dget_create_plist(object));
  admit_storage(call, object, creation);
  if (H5Pget_layout(creation) == H5D_VIRTUAL) admit_virtual(call, object, creation, depth);
  return object;
}

void Hdf5Sources::require_permission(const Hdf5Call& call, const char* means, const std::string& name) const {
  if (options_.allow_external_files) return;
  refuse("{} takes data from another file, {}, through {}. If you trust this file, give --allow-external-files",
         call.object().place(), name, means);
}

std::filesystem::path Hdf5Sources::admit(const Hdf5Call& call, const std::string& name,
                                         const std::vector<std::filesystem::path>& candidates) {
  std::filesystem::path first;
  for (const std::filesystem::path& file : candidates) {
    std::error_code error;
    if (!std::filesystem::exists(file, error)) continue;
    if (!std::filesystem::is_regular_file(file, error)) {
      refuse("{} takes data from {}, which is not a regular file", call.object().place(), file.string());
    }
    if (first.empty()) first = file;
    if (add(file)) others_.push_back(file.string());
  }
  if (first.empty()) {
    refuse("{} takes data from {}, but there is no {}", call.object().place(), name, candidates.front().string());
  }
  return first;
}

void Hdf5Sources::admit_storage(Hdf5Call& call, hid_t dataset, hid_t creation) {
  const int pieces = call.check(H5Pget_external_count(creation));
  hsize_t left = pieces > 0 ? H5Dget_storage_size(dataset) : 0;
  for (int piece = 0; piece < pieces; ++piece) {
    off_t offset = 0;
    hsize_t bytes = 0;
    const std::string name = hdf5_name(call, [&](char* text, std::size_t size) {
      return H5Pget_external(creation, piece, size, text, &offset, &bytes);
    });
    require_permission(call, "external storage", name);
    const std::filesystem::path file = admit(call, name, {name});
    bytes = std::min(bytes, left);
    left -= bytes;
    // HDF5 would give zeros for the rest.
    const std::uintmax_t size = std::filesystem::file_size(file);
    if (bytes > size || static_cast<std::uintmax_t>(offset) > size - bytes) {
      refuse("{} takes {} bytes from {} at offset {}, but that file has only {}", call.object().place(), bytes,
             file.string(), offset, size);
    }
  }
}

/// HDF5 would give the fill value for a source that is missing, and would follow its links and mappings unasked.
void Hdf5Sources::admit_virtual(Hdf5Call& call, hid_t dataset, hid_t creation, int depth) {
  if (depth == limits::virtual_depth) {
    refuse("{} has virtual datasets in a ring, or nested more than {} deep", call.object().place(), depth);
  }
  const std::filesystem::path parent =
      hdf5_name(call, [&](char* text, std::size_t size) { return H5Fget_name(dataset, text, size); });
  std::size_t mappings = 0;
  call.check(H5Pget_virtual_count(creation, &mappings));
  for (std::size_t i = 0; i < mappings; ++i) {
    const auto mapped = [&](auto get) {
      return hdf5_name(call, [&](char* text, std::size_t size) { return get(creation, i, text, size); });
    };
    const std::string name = mapped(H5Pget_virtual_filename), path = mapped(H5Pget_virtual_dsetname);
    if (name != ".") require_permission(call, "a virtual dataset", name);
    const std::filesystem::path file = name == "." ? parent : admit(call, name, hdf5_search_path(parent, name));
    if (checked_.contains({file, path})) continue;
    Hdf5Call inner(call.object(), Hdf5Call::reading);  // So that only one source is open at a time.
    const hid_t source =
        inner.hold(name == "." ? H5Iget_file_id(dataset) : H5Fopen(file.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    check_chunks(inner, open(inner, source, path, depth + 1));
    checked_.emplace(file, path);
  }
}

}  // namespace fempinn::detail
