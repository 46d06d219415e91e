#pragma once

#include <map>
#include <utility>

#include <fempinn/io/hdf5/call.hpp>

namespace fempinn::detail {

/// The files behind one that is open for reading: whether there may be others, which they are, and how much their size
/// entitles them to hold. Its objects share this, and use it only within an Hdf5Call, which keeps other threads out.
class Hdf5Sources {
 public:
  Hdf5Sources(const std::filesystem::path& file, const ReadOptions& options);

  /// H5Lexists and H5Oopen. The object of `call` is the one that messages name.
  bool has_link(Hdf5Call& call, hid_t group, const std::string& name);
  Hdf5Object open(Hdf5Call& call, hid_t group, const std::string& name, int depth = 0);

  const std::vector<std::string>& others() const { return others_; }
  Index bytes() const { return bytes_; }
  /// The most memory that HDF5 takes to expand one of the chunks that were checked.
  std::size_t expansion_bytes() const { return expansion_bytes_; }

  /// Refuses to go on with a file that has been written to since it was opened. HDF5 would give the new bytes, or
  /// zeros.
  void require_unchanged() const;
  /// The same for a source of a virtual dataset. It is opened by its name for each read, so it has to keep that too.
  void require_unchanged(const std::filesystem::path& mapped) const;
  /// Refuses chunks that would take far more memory or time to read than the dataset itself.
  void check_chunks(Hdf5Call& call, hid_t dataset);
  /// Counts an array against the file's limit. Call it before the whole array is read into memory.
  void count_values(Index values, const Hdf5Object& array);
  /// Counts the members of a group that was listed, since links can put one group in many places, or in a ring.
  void count_members(Index members, const Hdf5Object& group);

  /// Adds the file that a virtual dataset in `parent` calls `name`, and returns its canonical path.
  std::filesystem::path admit_mapped(const Hdf5Call& call, const std::filesystem::path& parent,
                                     const std::string& name);

 private:
  enum Holding { stays_open, opened_for_each_read };

  struct Stamp {
    std::uintmax_t inode;
    Index bytes;
    std::pair<std::int64_t, std::int64_t> modified;  ///< Seconds and nanoseconds.

    bool operator==(const Stamp&) const = default;
  };

  /// All zeros for a file that is gone.
  static Stamp stamp_of(const std::filesystem::path& file);
  /// Records a file, and returns false if it is known already.
  bool add(const std::filesystem::path& file, Holding holding);
  Index most_entries() const;
  template <class Follow>
  auto following_links(Hdf5Call& call, const Follow& follow);
  void require_permission(const Hdf5Call& call, const char* means, const std::string& name) const;
  /// Adds the file that `name` means, and returns it. HDF5 takes the first of `candidates` that it can open.
  std::filesystem::path admit(const Hdf5Call& call, const std::string& name,
                              const std::vector<std::filesystem::path>& candidates, Holding holding = stays_open);
  void admit_storage(Hdf5Call& call, hid_t dataset, hid_t creation);

  ReadOptions options_;
  std::map<std::filesystem::path, Stamp> known_;  ///< By canonical path, with the file itself.
  std::vector<std::string> others_;
  std::map<std::filesystem::path, Stamp> held_;  ///< The known files that stay open.
  Index bytes_ = 0;
  Index values_ = 0;
  Index members_ = 0;
  std::size_t expansion_bytes_ = 0;
};

}  // namespace fempinn::detail
