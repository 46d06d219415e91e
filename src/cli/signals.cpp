#include <cli/signals.hpp>

#include <atomic>
#include <csignal>
#include <ctime>
#include <string_view>

#include <unistd.h>

#include <fempinn/host.hpp>

namespace fempinn::cli {
namespace {

/// `timeout` and some launchers send a signal to the process and again to its group. That is one request.
constexpr long echo_milliseconds = 1000;

std::atomic<bool> follows{false};
std::atomic<bool> has_unsaved_steps{false};
std::atomic<int> first_signal{0};
std::atomic<long> first_signal_at{0};

long milliseconds() {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1000 * now.tv_sec + now.tv_nsec / 1'000'000;
}

void on_signal(int signal) {
  const long now = milliseconds();
  if (long none = 0; first_signal_at.compare_exchange_strong(none, now)) {
    first_signal = signal;
    if (follows || has_unsaved_steps) return;
  } else if (now - first_signal_at < echo_milliseconds) {
    return;
  }
  constexpr std::string_view message = "\nstopped by a signal; earlier results and any checkpoint are as they were\n";
  host::discard_unfinished_files();
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(128 + signal);
}

}  // namespace

void handle_signals(bool leads) {
  follows = !leads;
  for (const int signal : {SIGINT, SIGTERM}) std::signal(signal, on_signal);
  if (std::signal(SIGHUP, on_signal) == SIG_IGN) std::signal(SIGHUP, SIG_IGN);  // Under nohup.
  std::signal(SIGPIPE, SIG_IGN);  // Nobody reading the progress is no reason to lose the results.
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file sizes is then an error like a full disk.
}

Observer watching_signals(Observer observer) {
  observer.progress = [shown = std::move(observer.progress)](const Progress& progress) {
    has_unsaved_steps = true;
    return !shown || shown(progress);
  };
  observer.checkpoint_saved = [](Index) { has_unsaved_steps = false; };
  observer.stop_requested = [] { return first_signal != 0; };
  return observer;
}

int stopped_status() { return 128 + (first_signal != 0 ? first_signal.load() : SIGTERM); }

}  // namespace fempinn::cli
