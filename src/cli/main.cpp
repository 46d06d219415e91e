#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <string_view>

#include <fmt/core.h>

#include <cli/commands.hpp>
#include <cli/signals.hpp>
#include <fempinn/host.hpp>

namespace fempinn::cli {
namespace {

void print_summary(const Summary& summary, const Arguments& arguments, const Console& console) {
  const std::string text =
      arguments.json ? summary_json(summary, console.notes(), console.warnings()) : summary_text(summary);
  if (std::fputs(text.c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw Error(Failure::computation, "the summary cannot be written to standard output");
  }
  if (const auto* selftest = std::get_if<SelftestReport>(&summary.report); selftest && selftest->failures() > 0) {
    throw Error(Failure::computation,
                fmt::format("{} of {} checks failed", selftest->failures(), selftest->checks.size()));
  }
  const auto require_all = [](std::span<const FailedSample> failed, Index written) {
    if (!failed.empty()) throw Error(Failure::computation, host::failure_text(failed, written));
  };
  if (const auto* solve = std::get_if<SolveReport>(&summary.report)) require_all(solve->failed_samples, solve->samples);
  if (const auto* run = std::get_if<RunReport>(&summary.report)) require_all(run->failed_samples, run->samples_written);
  if (const auto* cell = std::get_if<Homogenization>(&summary.report); cell && !cell->failed_samples.empty()) {
    throw Error(Failure::computation,
                cell->failed_samples[0].cause + "; the bounds that are written hold all the same");
  }
  if (const auto* table = std::get_if<TableReport>(&summary.report))
    require_all(table->failed_samples, table->points - std::ssize(table->failed_samples));
}

/// A launch may start MPI only once, so only the commands that share their work do.
void run_command_line(int count, const char* const* words, std::unique_ptr<Cluster>& cluster) {
  const std::optional<Launch> launch = find_launch();
  std::optional<Arguments> arguments;
  try {
    arguments = parse_arguments(count, words);
  } catch (const Error&) {
    // The other ranks may be waiting for this one, and a mistake that all have made is reported once.
    if (launch && std::find(words, words + count, std::string_view("--no-mpi")) == words + count) {
      cluster = join_cluster(*launch);
    }
    throw;
  }
  if (!arguments) return;
  if (launch && arguments->no_mpi) {
    work_apart(*launch);
  } else if (launch && is_shared(arguments->command)) {
    cluster = join_cluster(*launch);
  } else if (launch && launch->rank != 0) {
    if (launch->rank == 1) std::fputs("note: only rank 0 runs this command; with --no-mpi, every rank does\n", stderr);
    return;
  }
  handle_signals(cluster->leads());
  Console console(*arguments, cluster->leads());
  const Summary summary = execute(*arguments, console, *cluster);
  console.end_progress();
  if (cluster->leads()) print_summary(summary, *arguments, console);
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
  host::own_process();
  try {
    run_command_line(count, words, cluster);
    cluster->finish();
  } catch (const Error& error) {
    exit_with(error, *cluster);
  } catch (const std::bad_alloc&) {
    exit_with({Failure::memory, "out of memory"}, *cluster);
  } catch (const std::exception& error) {
    exit_with({Failure::computation, error.what()}, *cluster);
  }
}
