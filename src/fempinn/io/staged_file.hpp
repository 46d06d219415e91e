#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>

namespace fempinn::detail {

/// Where this process keeps `output` while it is incomplete: beside it, so that a rename can put it in place.
std::filesystem::path staging_path(const std::filesystem::path& output);

/// An output that replaces an earlier file only once it is complete. Without `commit` it leaves nothing behind.
class StagedFile {
 public:
  /// Refuses an output that could not be written.
  explicit StagedFile(const std::filesystem::path& output);
  StagedFile(const StagedFile&) = delete;
  StagedFile& operator=(const StagedFile&) = delete;
  ~StagedFile();

  /// The file to write, and to close before `commit`.
  const std::filesystem::path& path() const { return staged_; }
  void commit();

 private:
  std::filesystem::path output_;
  std::filesystem::path staged_;
};

/// Stages what `write` puts in the stream, and commits it.
void write_staged(const std::filesystem::path& output, const std::function<void(std::ostream&)>& write);

}  // namespace fempinn::detail
