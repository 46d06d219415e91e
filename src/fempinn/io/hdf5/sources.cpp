#include <fempinn/io/hdf5/sources.hpp>

#include <algorithm>
#include <exception>

#include <sys/stat.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/hdf5/virtual.hpp>

namespace fempinn::detail {
namespace {

/// Where HDF5 looks for a file that `parent` links to or maps, in order.
std::vector<std::filesystem::path> hdf5_search_path(const std::filesystem::path& parent, std::filesystem::path name) {
  std::vector<std::filesystem::path> candidates;
  if (name.is_absolute()) candidates.push_back(std::exchange(name, name.filename()));
  std::error_code ignored;
  const std::filesystem::path resolved = std::filesystem::canonical(parent, ignored);
  candidates.insert(candidates.end(), {parent.parent_path() / name, name, resolved.parent_path() / name});
  return candidates;
}

[[noreturn]] void refuse_changed(const std::filesystem::path& file) {
  refuse("{} was written to while its samples were being read; a job needs it unchanged until the end", file.string());
}

}  // namespace

Hdf5Sources::Hdf5Sources(const std::filesystem::path& file, const ReadOptions& options) : options_(options) {
  add(file, stays_open);
}

Hdf5Sources::Stamp Hdf5Sources::stamp_of(const std::filesystem::path& file) {
  struct stat status {};
  stat(file.c_str(), &status);
  return {status.st_ino, status.st_size, {status.st_mtim.tv_sec, status.st_mtim.tv_nsec}};
}

bool Hdf5Sources::add(const std::filesystem::path& file, Holding holding) {
  const auto [entry, is_new] = known_.emplace(std::filesystem::weakly_canonical(file), stamp_of(file));
  if (holding == stays_open) held_.insert(*entry);
  if (is_new) bytes_ += entry->second.bytes;
  return is_new;
}

void Hdf5Sources::require_unchanged() const {
  for (const auto& [file, first] : held_) {
    const Stamp now = stamp_of(file);
    // An open file is safe from a rename or a removal.
    if (now.inode == first.inode && now != first) refuse_changed(file);
  }
}

void Hdf5Sources::require_unchanged(const std::filesystem::path& mapped) const {
  const Stamp now = stamp_of(mapped);
  if (now == Stamp{}) refuse("{} went missing while its samples were being read", mapped.string());
  if (now != known_.at(mapped)) refuse_changed(mapped);
}

/// HDF5 asks before it crosses an external link, wherever on the way that lies.
template <class Follow>
auto Hdf5Sources::following_links(Hdf5Call& call, const Follow& follow) {
  struct Crossing {
    Hdf5Sources& sources;
    const Hdf5Call& call;
    std::exception_ptr refusal;  // It must not pass through C.
  } crossing{*this, call};
  const auto ask = [](const char* parent, const char*, const char* name, const char*, unsigned*, hid_t access,
                      void* data) -> herr_t {
    Crossing& state = *static_cast<Crossing*>(data);
    try {
      state.sources.require_permission(state.call, "an external link", name);
      return suit_locking_to(state.sources.admit(state.call, name, hdf5_search_path(parent, name)), access);
    } catch (...) {
      state.refusal = std::current_exception();
      return -1;
    }
  };
  const hid_t links = call.hold(H5Pcreate(H5P_LINK_ACCESS));
  call.check(H5Pset_elink_cb(links, ask, &crossing));
  const auto status = follow(links);
  if (crossing.refusal) std::rethrow_exception(crossing.refusal);
  return call.check(status);
}

bool Hdf5Sources::has_link(Hdf5Call& call, hid_t group, const std::string& name) {
  return following_links(call, [&](hid_t access) { return H5Lexists(group, name.c_str(), access); }) > 0;
}

Hdf5Object Hdf5Sources::open(Hdf5Call& call, hid_t group, const std::string& name, int depth) {
  const hid_t id = following_links(call, [&](hid_t access) { return H5Oopen(group, name.c_str(), access); });
  Hdf5Object object = call.adopt(id, call.object().path());
  if (H5Iget_type(id) != H5I_DATASET) return object;
  const hid_t creation = call.hold(H5Dget_create_plist(id));
  admit_storage(call, id, creation);
  if (H5Pget_layout(creation) == H5D_VIRTUAL)
    object.virtual_ = std::make_shared<VirtualDataset>(object, creation, depth);
  return object;
}

void Hdf5Sources::require_permission(const Hdf5Call& call, const char* means, const std::string& name) const {
  if (options_.allow_external_files) return;
  refuse("{} takes data from another file, {}, through {}. If you trust this file, give --allow-external-files",
         call.object().place(), name, means);
}

std::filesystem::path Hdf5Sources::admit(const Hdf5Call& call, const std::string& name,
                                         const std::vector<std::filesystem::path>& candidates, Holding holding) {
  std::filesystem::path first;
  for (const std::filesystem::path& file : candidates) {
    std::error_code error;
    if (!std::filesystem::exists(file, error)) continue;
    if (!std::filesystem::is_regular_file(file, error)) {
      refuse("{} takes data from {}, which is not a regular file", call.object().place(), file.string());
    }
    if (first.empty()) first = file;
    if (add(file, holding)) others_.push_back(file.string());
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

std::filesystem::path Hdf5Sources::admit_mapped(const Hdf5Call& call, const std::filesystem::path& parent,
                                                const std::string& name) {
  require_permission(call, "a virtual dataset", name);
  return std::filesystem::weakly_canonical(admit(call, name, hdf5_search_path(parent, name), opened_for_each_read));
}

}  // namespace fempinn::detail
