// A checkpoint is an HDF5 file whose user block is a few lines of text. They vouch for every byte after them, so damage
// is found before HDF5 parses anything, and they say how the run ended, which one write in place can change.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>

#include <fempinn/core/shape.hpp>

namespace fempinn::detail {

inline constexpr std::size_t seal_bytes = 512;

struct FileDigest {
  std::uint64_t bytes = 0;
  std::uint64_t checksum = 0;
  bool operator==(const FileDigest&) const = default;
};

/// Extends a CRC-32, which starts at 0, over more bytes.
std::uint64_t extend_checksum(std::uint64_t checksum, std::span<const std::byte> bytes);
/// The size and the checksum of a file from `offset` on. A missing file has no bytes.
FileDigest digest_of(const std::filesystem::path& file, std::size_t offset = 0);

struct Seal {
  enum class Run { training, diverged, finished };

  Index steps = 0;
  FileDigest body;
  Run run = Run::training;
  FileDigest results;  ///< The results file that this run last wrote, if it has ever finished.
};

/// Refuses a file that is not a whole and undamaged checkpoint of a format that this version reads.
Seal read_seal(const std::filesystem::path& file);
/// Messages call the file `shown_name`.
void write_seal(const std::filesystem::path& file, const Seal& seal, const std::string& shown_name);

}  // namespace fempinn::detail
