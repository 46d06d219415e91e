#include <fempinn/io/staged_file.hpp>

#include <cerrno>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// Through any symbolic link, which must still be one afterwards.
std::filesystem::path final_destination(const std::filesystem::path& output) {
  std::error_code error;
  const std::filesystem::path resolved = std::filesystem::weakly_canonical(output, error);
  return error ? output : resolved;
}

[[noreturn]] void report_unwritable(Failure failure, const std::filesystem::path& output, int error = errno) {
  fail(failure, "{} cannot be written: {}", output.string(), std::generic_category().message(error));
}

}  // namespace

std::filesystem::path staging_path(const std::filesystem::path& output) {
  return final_destination(output) += fmt::format(".{}.partial", getpid());
}

StagedFile::StagedFile(const std::filesystem::path& output) : output_(output), staged_(staging_path(output)) {
  std::error_code absent;
  const std::filesystem::file_status status = std::filesystem::status(output, absent);
  if (!output.has_filename() || (exists(status) && !is_regular_file(status))) {
    refuse("'{}' cannot be written: it is {}", output.string(),
           is_directory(status) ? "a folder" : "not a regular file");
  }
  if (exists(status) && access(output.c_str(), W_OK) != 0) report_unwritable(Failure::input, output);
  const int file = ::open(staged_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0666);
  if (file < 0 && errno == ENOENT) refuse("{} cannot be written: its folder does not exist", output.string());
  if (file < 0) report_unwritable(Failure::input, output);
  if (exists(status)) fchmod(file, static_cast<mode_t>(status.permissions()));  // A private file stays private.
  close(file);
}

StagedFile::~StagedFile() {
  if (!staged_.empty()) unlink(staged_.c_str());
}

void StagedFile::commit() {
  const int file = ::open(staged_.c_str(), O_WRONLY | O_CLOEXEC);
  if (file < 0) report_unwritable(Failure::computation, output_);
  const int error = fsync(file) == 0 ? 0 : errno;  // A network file system tells of a full disk only now.
  close(file);
  if (error != 0) report_unwritable(Failure::computation, output_, error);
  if (std::rename(staged_.c_str(), final_destination(output_).c_str()) != 0) {
    report_unwritable(Failure::computation, output_);
  }
  staged_.clear();
}

void write_staged(const std::filesystem::path& output, const std::function<void(std::ostream&)>& write) {
  StagedFile staged(output);
  std::ofstream stream(staged.path(), std::ios::binary);
  write(stream);
  stream.close();
  if (!stream) report_unwritable(Failure::computation, output);
  staged.commit();
}

}  // namespace fempinn::detail
