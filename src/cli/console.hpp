#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include <cli/arguments.hpp>
#include <fempinn/host.hpp>

namespace fempinn::cli {

/// All that a command says while it works. A terminal gets one progress line, rewritten in place, and anything else a
/// few plain lines. Reporting a step allocates nothing.
class Console {
 public:
  /// Nothing is printed unless `is_heard`, which holds only on rank 0.
  Console(const Arguments& arguments, bool is_heard);
  Console(const Console&) = delete;
  Console& operator=(const Console&) = delete;
  ~Console() { end_progress(); }

  /// `unit` is what Observer::sample_done counts.
  Observer observer(const char* unit = "sample");

  void warn(const std::string& line);
  /// Lines of the summary that are worth having before the work starts.
  void add_notes(std::span<const std::string> lines);
  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }
  void end_progress();

 private:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }
  void open_log(Index resumed_steps);
  void show_plan(const PlanReport& plan);
  void show_step(const Progress& progress);
  void log_step(const Progress& progress);
  bool is_due(double fraction);
  void show_progress(std::string_view line);

  struct Closer {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::string log_path_;
  bool is_heard_;
  bool quiet_;
  bool json_;
  bool terminal_;
  bool line_is_open_ = false;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  double shown_at_ = -1e9;
  double shown_fraction_ = 0;
  std::unique_ptr<std::FILE, Closer> log_;
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

/// As "850 us", "12.5 ms", "41 s", "3 min 20 s" or "2 h 05 min": short enough that the string does not allocate.
std::string duration_text(double seconds);

}  // namespace fempinn::cli
