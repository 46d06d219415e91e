#include <fempinn/io/checkpoint/seal.hpp>

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <sstream>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>
#include <zlib.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {
namespace {

constexpr std::string_view seal_title = "fempinn-checkpoint";
constexpr std::array<std::string_view, 3> run_words{"training", "diverged", "finished"};

std::string seal_text(const Seal& seal, int version) {
  std::string text = fmt::format(
      "{} {}\nsteps {}\nbody {} {}\nrun {}\nresults {} {}\n", seal_title, version, seal.steps, seal.body.bytes,
      seal.body.checksum, run_words[static_cast<std::size_t>(seal.run)], seal.results.bytes, seal.results.checksum);
  text += fmt::format("seal {}\n", extend_checksum(0, std::as_bytes(std::span(text))));
  text.resize(seal_bytes);
  return text;
}

[[noreturn]] void refuse_checkpoint(const std::filesystem::path& file, const std::string& fault) {
  refuse("{} cannot be resumed: {}. Put back a good copy, or start afresh without --resume", file.string(), fault);
}

}  // namespace

std::uint64_t extend_checksum(std::uint64_t checksum, std::span<const std::byte> bytes) {
  if (bytes.empty()) return checksum;
  return crc32_z(checksum, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size());
}

FileDigest digest_of(const std::filesystem::path& file, std::size_t offset) {
  std::ifstream stream(file, std::ios::binary);
  stream.seekg(static_cast<std::streamoff>(offset));
  FileDigest digest;
  std::array<char, 1 << 15> block{};
  while (stream.read(block.data(), block.size()).gcount() > 0) {
    const auto count = static_cast<std::size_t>(stream.gcount());
    digest.bytes += count;
    digest.checksum = extend_checksum(digest.checksum, std::as_bytes(std::span(block).first(count)));
  }
  return digest;
}

Seal read_seal(const std::filesystem::path& file) {
  std::ifstream stream(file, std::ios::binary);
  if (!stream) refuse("{} cannot be read: {}", file.string(), std::generic_category().message(errno));
  std::string text(seal_bytes, '\0');
  const std::streamsize length = stream.read(text.data(), seal_bytes).gcount();
  if (!stream) refuse_checkpoint(file, fmt::format("it is truncated, to {} bytes", length));
  if (!text.starts_with(seal_title)) refuse_checkpoint(file, "it is damaged, or is not a checkpoint");

  Seal seal;
  int version = 0;
  std::string label, run;
  std::istringstream(text) >> label >> version >> label >> seal.steps >> label >> seal.body.bytes >>
      seal.body.checksum >> label >> run >> label >> seal.results.bytes >> seal.results.checksum;
  if (version > first_format_version) {
    refuse_checkpoint(file, fmt::format("it is damaged, or has format_version {} where this fempinn reads version {}",
                                        version, first_format_version));
  }
  const auto word = std::find(run_words.begin(), run_words.end(), run);
  if (word != run_words.end()) seal.run = static_cast<Seal::Run>(word - run_words.begin());
  if (text != seal_text(seal, version)) refuse_checkpoint(file, "its header is damaged");

  const FileDigest body = digest_of(file, seal_bytes);
  if (body.bytes < seal.body.bytes) {
    refuse_checkpoint(file, fmt::format("it is truncated, to {} of its {} bytes", seal_bytes + body.bytes,
                                        seal_bytes + seal.body.bytes));
  }
  if (body != seal.body) refuse_checkpoint(file, "it is damaged: its checksum does not match");
  return seal;
}

void write_seal(const std::filesystem::path& file, const Seal& seal, const std::string& shown_name) {
  const std::string text = seal_text(seal, first_format_version);
  const int handle = ::open(file.c_str(), O_WRONLY | O_CLOEXEC);
  const bool is_written = handle >= 0 && write(handle, text.data(), text.size()) == std::ssize(text);
  const int error = errno;
  if (handle >= 0) close(handle);
  if (!is_written) {
    fail(Failure::computation, "{} cannot be written: {}", shown_name, std::generic_category().message(error));
  }
}

}  // namespace fempinn::detail
