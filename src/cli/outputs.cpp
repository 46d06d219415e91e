#include <cli/outputs.hpp>

#include <array>
#include <climits>
#include <csignal>
#include <filesystem>

#include <unistd.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/io/staged_file.hpp>

namespace fempinn::cli {
namespace {

std::array<char, PATH_MAX> incomplete_output{};

void discard_and_exit(int signal) {
  constexpr std::string_view message = "\nfempinn: stopped by a signal; earlier results are as they were\n";
  unlink(incomplete_output.data());
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(128 + signal);
}

bool is_same_file(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  std::error_code absent;
  if (fs::equivalent(a, b, absent)) return true;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(a, absent), absent);
  return !resolved.empty() && resolved == fs::weakly_canonical(fs::absolute(b, absent), absent);
}

}  // namespace

std::string default_output(const std::string& case_path, const char* kind) {
  return std::filesystem::path(case_path).replace_extension(fmt::format("{}.h5", kind)).string();
}

void check_distinct(const std::string& output, std::span<const std::string> others, const char* role) {
  for (const std::string& other : others) {
    if (!is_same_file(output, other)) continue;
    detail::refuse("{} is also {}{}, and would be overwritten; give the output another name", output, role,
                   other == output ? "" : " (" + other + ")");
  }
}

void discard_on_signal(const std::string& output) {
  detail::staging_path(output).string().copy(incomplete_output.data(), incomplete_output.size() - 1);
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, discard_and_exit);
  if (std::signal(SIGHUP, discard_and_exit) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  std::signal(SIGPIPE, SIG_IGN);  // Nobody reading the progress is no reason to lose the results.
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
}

}  // namespace fempinn::cli
