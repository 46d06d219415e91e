#include <cli/console.hpp>

#include <array>
#include <cerrno>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

#include <fmt/format.h>  // Clang cannot link with the copy of format_to_n that GCC compiled into libfmt.
#include <sys/ioctl.h>
#include <unistd.h>

#include <cli/refuse.hpp>

namespace fempinn::cli {
namespace {

constexpr std::string_view log_line_start = R"({"step": )";

/// Text on the stack. What does not fit is dropped.
class Line {
 public:
  template <class... Values>
  void add(fmt::format_string<Values...> format, Values&&... values) {
    char* end =
        fmt::vformat_to_n(text_.data() + size_, text_.size() - size_, format, fmt::make_format_args(values...)).out;
    size_ = static_cast<std::size_t>(end - text_.data());
  }
  /// JSON has no NaN and no infinity.
  void add_json(const char* name, double value) {
    std::isfinite(value) ? add(R"(, "{}": {})", name, value) : add(R"(, "{}": null)", name);
  }
  std::string_view text() const { return {text_.data(), size_}; }

 private:
  std::array<char, 512> text_{};
  std::size_t size_ = 0;
};

int terminal_columns() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

/// Drops the lines after that of `last_step`: a run that was killed will take those steps again.
void cut_log(const std::string& path, Index last_step) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return;
  std::ifstream log(path);
  std::uintmax_t kept = 0;
  for (std::string line; std::getline(log, line) && !log.eof(); kept += line.size() + 1) {
    if (!line.starts_with(log_line_start) || std::atoll(line.c_str() + log_line_start.size()) > last_step) break;
  }
  std::filesystem::resize_file(path, kept, ignored);
}

}  // namespace

std::string duration_text(double seconds) {
  if (!(seconds < 3.6e7)) return "unknown";
  if (seconds < 0.9995e-3) return seconds > 0 ? fmt::format("{:.3g} us", 1e6 * seconds) : "0 s";
  if (seconds < 0.9995) return fmt::format("{:.3g} ms", 1e3 * seconds);
  if (seconds < 100) return fmt::format("{:.3g} s", seconds);
  const long whole = std::lround(seconds);
  if (whole < 3600) return fmt::format("{} min {:02} s", whole / 60, whole % 60);
  return fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

Console::Console(const Arguments& arguments, bool is_heard)
    : log_path_(arguments.log),
      is_heard_(is_heard),
      quiet_(arguments.quiet),
      json_(arguments.json),
      terminal_(isatty(STDERR_FILENO) != 0) {}

Observer Console::observer(const char* unit) {
  if (!is_heard_) return {};
  return {.warning = [this](const std::string& line) { warn(line); },
          .planned =
              [this](const PlanReport& plan) {
                if (!log_path_.empty()) open_log(plan.resumed_steps);
                show_plan(plan);
              },
          .progress =
              [this](const Progress& progress) {
                if (log_) log_step(progress);
                if (is_due(progress.fraction)) show_step(progress);
                return true;
              },
          .sample_done =
              [this, unit](Index done, Index total) {
                const double fraction = static_cast<double>(done) / static_cast<double>(total);
                if (done == total || seconds() < 1 || !is_due(fraction)) return;
                Line line;
                line.add("{} {} of {}", unit, done, total);
                show_progress(line.text());
              },
          .note =
              [this](const std::string& line) {
                end_progress();
                add_notes({&line, 1});
              }};
}

void Console::open_log(Index resumed_steps) {
  host::make_way_for(log_path_, observer());
  if (resumed_steps > 0) cut_log(log_path_, resumed_steps);
  log_.reset(std::fopen(log_path_.c_str(), resumed_steps > 0 ? "a" : "w"));
  if (!log_) refuse("{} cannot be written: {}", log_path_, std::generic_category().message(errno));
  std::setvbuf(log_.get(), nullptr, _IONBF, 0);  // A reader that follows the file gets each line whole, and at once.
}

void Console::warn(const std::string& line) {
  if (!is_heard_) return;
  end_progress();
  std::fprintf(stderr, "warning: %s\n", line.c_str());
  warnings_.push_back(line);
}

void Console::add_notes(std::span<const std::string> lines) {
  if (!is_heard_) return;
  for (const std::string& line : lines) {
    if (!json_ || !quiet_) std::fprintf(json_ ? stderr : stdout, "note: %s\n", line.c_str());
    notes_.push_back(line);
  }
  std::fflush(stdout);
}

void Console::end_progress() {
  if (line_is_open_) std::fputs("\r\033[K", stderr);
  line_is_open_ = false;
}

void Console::show_plan(const PlanReport& plan) {
  add_notes(plan.notes);
  if (quiet_) return;
  const std::string work = plan.parameters > 0 ? fmt::format("Training {} parameters", plan.parameters) : "Solving";
  const std::string ranks = plan.ranks > 1 ? fmt::format("{} ranks, each ", plan.ranks) : "";
  const std::string start =
      plan.resumed_steps > 0 ? fmt::format(", from the checkpoint of step {}", plan.resumed_steps) : "";
  const std::string line = fmt::format("{} on {}{} ({}), in at most {}{}\n", work, ranks, plan.device,
                                       plan.device_description, host::bytes_text(plan.predicted_peak_bytes), start);
  std::fputs(line.c_str(), stderr);
}

void Console::show_step(const Progress& progress) {
  Line line;
  line.add("{:3.0f}%  step {}  loss {:.4e}", std::floor(100 * progress.fraction), progress.step, progress.latest.loss);
  if (progress.latest.residual) line.add("  residual {:.1e}", *progress.latest.residual);
  line.add("  {} left  memory {}", duration_text(std::ceil(progress.seconds_left)),
           host::bytes_text(progress.latest.resident_bytes));
  if (progress.latest.device_bytes > 0) line.add(", GPU {}", host::bytes_text(progress.latest.device_bytes));
  show_progress(line.text());
}

void Console::log_step(const Progress& progress) {
  Line line;
  line.add("{}{}", log_line_start, progress.step);
  line.add_json("loss", progress.latest.loss);
  if (progress.latest.residual) line.add_json("residual", *progress.latest.residual);
  line.add_json("learning_rate", progress.learning_rate);
  line.add_json("fraction", progress.fraction);
  line.add_json("seconds", progress.seconds);
  line.add_json("seconds_left", progress.seconds_left);
  line.add(", \"resident_bytes\": {}, \"device_bytes\": {}}}\n", progress.latest.resident_bytes,
           progress.latest.device_bytes);
  if (std::fwrite(line.text().data(), line.text().size(), 1, log_.get()) == 1) return;
  warn("the log cannot be written, so training goes on without it: " + std::generic_category().message(errno));
  log_.reset();
}

bool Console::is_due(double fraction) {
  if (quiet_) return false;
  const double now = seconds(), waited = now - shown_at_;
  const bool new_tenth = std::floor(10 * fraction) != std::floor(10 * shown_fraction_);
  if (!(terminal_ ? waited > 0.1 : waited > 60 || (new_tenth && (waited > 1 || fraction >= 1)))) return false;
  shown_at_ = now;
  shown_fraction_ = fraction;
  return true;
}

void Console::show_progress(std::string_view line) {
  Line out;
  // A line that wraps cannot be rewritten.
  terminal_ ? out.add("\r{}\033[K", line.substr(0, terminal_columns() - 1)) : out.add("{}\n", line);
  std::fwrite(out.text().data(), 1, out.text().size(), stderr);
  line_is_open_ = terminal_;
}

}  // namespace fempinn::cli
