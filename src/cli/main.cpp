#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <new>

#include <cli/commands.hpp>
#include <cli/signals.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/train/budget.hpp>

namespace fempinn::cli {
namespace {

void print_summary(const Summary& summary, const Arguments& arguments, const Console& console) {
  const std::string text =
      arguments.json ? summary_json(summary, console.notes(), console.warnings()) : summary_text(summary);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    detail::fail(Failure::computation, "the summary cannot be written to standard output");
  }
  if (const auto* selftest = std::get_if<SelftestReport>(&summary.report); selftest && selftest->failures() > 0) {
    detail::fail(Failure::computation, "{} of {} checks failed", selftest->failures(), selftest->checks.size());
  }
}

void run_command_line(int count, const char* const* words, Cluster& cluster) {
  if (!cluster.leads()) std::cout.rdbuf(nullptr);  // For the help and the version.
  const std::optional<Arguments> arguments = parse_arguments(count, words);
  if (!arguments || !(cluster.leads() || is_shared(arguments->command))) return;
  Console console(*arguments, cluster.leads());
  const Summary summary = execute(*arguments, console, cluster);
  console.end_progress();
  if (cluster.leads()) print_summary(summary, *arguments, console);
}

[[noreturn]] void exit_with(const Error& error, Cluster& cluster) {
  if (!cluster.leads()) cluster.hand_over(error);
  const bool is_stopped = error.failure() == Failure::stopped;
  const int status = is_stopped ? stopped_status() : static_cast<int>(error.failure());
  std::fflush(stdout);
  std::fprintf(stderr, "%s%s\n", is_stopped ? "" : "error: ", error.what());
  cluster.abort(status);
  // HDF5's exit handler crashes on a file that it could not close, as on a full disk.
  std::_Exit(status);
}

}  // namespace
}  // namespace fempinn::cli

int main(int count, char** words) {
  using namespace fempinn;
  using namespace fempinn::cli;
  std::unique_ptr<Cluster> cluster = std::make_unique<Cluster>();
  detail::MemoryBudget::count_from_launch();
  try {
    cluster = join_cluster();
    handle_signals(cluster->leads());
    run_command_line(count, words, *cluster);
    cluster->finish();
  } catch (const Error& error) {
    exit_with(error, *cluster);
  } catch (const std::bad_alloc&) {
    exit_with({Failure::memory, "out of memory"}, *cluster);
  } catch (const std::exception& error) {
    exit_with({Failure::computation, error.what()}, *cluster);
  }
}
