#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <span>
#include <string>

#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// An output that replaces an earlier file only once it is complete and on the disk. Until then it is NAME.partial,
/// which is locked, so that two writers cannot have one output and one that was killed leaves nothing in the way.
class StagedFile {
 public:
  /// Refuses an output that could not be written, or that is being written.
  explicit StagedFile(const std::filesystem::path& output);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  /// Without `commit` it leaves nothing behind.
  ~StagedFile();

  /// The file to write, and to close before `commit`.
  const std::filesystem::path& path() const { return staged_; }
  /// Puts the file in place. An earlier file that is worth keeping gets a numbered name, of which the observer is told.
  void commit(const Observer& observer);
  /// Puts the file in the place of an earlier state of the same work.
  void replace();

  /// Marks the file as one of many small ones, which `sync_file_system` then puts on the disk together.
  void leave_syncing_to_caller() { is_one_of_many_ = true; }

 private:
  void sync() const;
  void take_name();

  std::filesystem::path output_;           ///< As messages call it.
  std::filesystem::path absolute_output_;  ///< A program may change its folder meanwhile.
  std::filesystem::path destination_;
  std::filesystem::path staged_;
  int file_ = -1;  ///< Holds the lock.
  bool is_one_of_many_ = false;
};

/// Removes what this process has staged. It is for the signal handler of a program that is about to exit.
void discard_staged_files();

/// Stages what `write` puts in the stream, and commits it.
void write_staged(const std::filesystem::path& output, const std::function<void(std::ostream&)>& write,
                  const Observer& observer = {}, bool is_one_of_many = false);
void sync_file_system(const std::filesystem::path& folder);

/// Refuses an output that is one of `others`, by any spelling or link. `role` says what those are.
void check_distinct(const std::filesystem::path& output, std::span<const std::string> others,
                    const char* role = "an input");

}  // namespace fempinn::detail
