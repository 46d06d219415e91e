#include <cstdio>
#include <cstdlib>
#include <new>

#include <cli/commands.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn::cli {
namespace {

void run_command_line(int count, const char* const* words) {
  const std::optional<Arguments> arguments = parse_arguments(count, words);
  if (!arguments) return;
  Console console(*arguments);
  const Summary summary = execute(*arguments, console);
  console.end_progress();
  const std::string text =
      arguments->json ? summary_json(summary, console.notes(), console.warnings()) : summary_text(summary);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    detail::fail(Failure::computation, "the summary cannot be written to standard output");
  }
  if (const auto* selftest = std::get_if<SelftestReport>(&summary.report); selftest && selftest->failures() > 0) {
    detail::fail(Failure::computation, "{} of {} checks failed", selftest->failures(), selftest->checks.size());
  }
}

[[noreturn]] void exit_with(Failure failure, const char* message) {
  std::fflush(stdout);
  std::fprintf(stderr, "error: %s\n", message);
  // HDF5's exit handler crashes on a file that it could not close, as on a full disk.
  std::_Exit(static_cast<int>(failure));
}

}  // namespace
}  // namespace fempinn::cli

int main(int count, char** words) {
  using fempinn::Failure;
  using fempinn::cli::exit_with;
  try {
    fempinn::cli::run_command_line(count, words);
  } catch (const fempinn::Error& error) {
    exit_with(error.failure(), error.what());
  } catch (const std::bad_alloc&) {
    exit_with(Failure::memory, "out of memory");
  } catch (const std::exception& error) {
    exit_with(Failure::computation, error.what());
  }
}
