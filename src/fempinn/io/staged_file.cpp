#include <fempinn/io/staged_file.hpp>

#include <array>
#include <atomic>
#include <cerrno>
#include <fstream>
#include <system_error>

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/kept_files.hpp>

namespace fempinn::detail {
namespace {

namespace fs = std::filesystem;

/// The files that `discard_staged_files` removes. A name that finds no room stays on the disk until its output is next
/// written.
std::array<std::atomic<const char*>, 8> staged_names{};

void replace_staged_name(const char* old, const char* name) {
  for (std::atomic<const char*>& slot : staged_names) {
    if (const char* expected = old; slot.compare_exchange_strong(expected, name)) return;
  }
}

/// Follows symbolic links, even one that leads to nothing yet, so that writing the output does not replace a link.
fs::path final_destination(const fs::path& output) {
  std::error_code error;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(output, error), error);
  if (error) return output;
  const fs::path target = fs::read_symlink(resolved, error);
  return error ? resolved : final_destination(resolved.parent_path() / target);
}

/// The staged file lies beside the output, so that a rename can put it in place.
fs::path staging_path(const fs::path& output) { return final_destination(output) += ".partial"; }

[[noreturn]] void report_unwritable(Failure failure, const fs::path& output, int error = errno) {
  fail(failure, "{} cannot be written: {}", output.string(), std::generic_category().message(error));
}

/// The lock belongs to the open file and not to the process, so it holds between threads too, and ends with a kill.
int open_locked(const fs::path& staged, const fs::path& output) {
  for (;;) {
    const int file = ::open(staged.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
    if (file < 0 && errno == ENOENT) refuse("{} cannot be written: its folder does not exist", output.string());
    if (file < 0) report_unwritable(errno == ENOSPC || errno == EDQUOT ? Failure::computation : Failure::input, output);
    struct flock whole {};
    whole.l_type = F_WRLCK;
    // Any other error is that of a file system with no locks.
    if (fcntl(file, F_OFD_SETLK, &whole) != 0 && (errno == EAGAIN || errno == EACCES)) {
      close(file);
      refuse("{} is being written by another run; wait for that one, or choose another output", output.string());
    }
    struct stat opened {};
    struct stat named {};
    if (fstat(file, &opened) == 0 && stat(staged.c_str(), &named) == 0 && opened.st_ino == named.st_ino) return file;
    close(file);  // Its last writer renamed or removed it just before we got the lock.
  }
}

/// A rename outlasts a power cut only once its folder is on the disk.
void sync_folder(const fs::path& folder) {
  const int handle = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (handle < 0) return;
  fsync(handle);
  close(handle);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code absent;
  return fs::equivalent(a, b, absent) || final_destination(a) == final_destination(b);
}

}  // namespace

StagedFile::StagedFile(const fs::path& output)
    : output_(output), destination_(final_destination(output)), staged_(staging_path(output)) {
  std::error_code absent;
  absolute_output_ = fs::absolute(output, absent);
  const fs::file_status status = fs::status(output, absent);
  if (!output.has_filename() || (exists(status) && !is_regular_file(status))) {
    refuse("'{}' cannot be written: it is {}", output.string(),
           is_directory(status) ? "a folder" : "not a regular file");
  }
  if (exists(status) && access(output.c_str(), W_OK) != 0) report_unwritable(Failure::input, output);
  file_ = open_locked(staged_, output);
  replace_staged_name(nullptr, staged_.c_str());
  if (exists(status)) fchmod(file_, static_cast<mode_t>(status.permissions()));  // A private file stays private.
}

StagedFile::~StagedFile() {
  if (file_ < 0) return;
  replace_staged_name(staged_.c_str(), nullptr);
  unlink(staged_.c_str());
  close(file_);
}

void StagedFile::commit(const Observer& observer) {
  if (!is_one_of_many_) sync();
  const std::string note = is_worth_keeping(destination_) ? keep_file(destination_, absolute_output_) : "";
  take_name();
  if (!note.empty()) observer.tell(note);
}

void StagedFile::replace() {
  sync();
  take_name();
}

void StagedFile::sync() const {
  // A network file system tells of a full disk only now.
  if (fsync(file_) != 0) report_unwritable(Failure::computation, output_);
}

void StagedFile::take_name() {
  replace_staged_name(staged_.c_str(), nullptr);
  if (std::rename(staged_.c_str(), destination_.c_str()) != 0) report_unwritable(Failure::computation, output_);
  close(file_);
  file_ = -1;
  if (!is_one_of_many_) sync_folder(destination_.parent_path());
}

void discard_staged_files() {
  for (const std::atomic<const char*>& slot : staged_names) {
    if (const char* name = slot) unlink(name);
  }
}

void write_staged(const fs::path& output, const std::function<void(std::ostream&)>& write, const Observer& observer,
                  bool is_one_of_many) {
  StagedFile staged(output);
  if (is_one_of_many) staged.leave_syncing_to_caller();
  std::ofstream stream(staged.path(), std::ios::binary);
  write(stream);
  stream.close();
  if (!stream) report_unwritable(Failure::computation, output);
  staged.commit(observer);
}

void sync_file_system(const fs::path& folder) {
  const int handle = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  const int error = handle < 0 || syncfs(handle) != 0 ? errno : 0;
  if (handle >= 0) close(handle);
  if (error != 0) report_unwritable(Failure::computation, folder, error);
}

void check_distinct(const fs::path& output, std::span<const std::string> others, const char* role) {
  for (const std::string& other : others) {
    for (const fs::path& written : {output, staging_path(output)}) {
      if (!is_same_file(written, other)) continue;
      refuse("{} is also {}{}, and would be overwritten; give the output another name", written.string(), role,
             other == written.string() ? "" : " (" + other + ")");
    }
  }
}

}  // namespace fempinn::detail
