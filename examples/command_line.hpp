// What the examples share: a command line, and the memory that the system counts.
#pragma once

#include <charconv>
#include <cstdio>
#include <fstream>
#include <map>
#include <string>

#include <fempinn/tensors.hpp>

namespace example {

/// Pairs of `--name value`: an example's own, and any of --device, --threads and --seed.
class CommandLine {
 public:
  /// `defaults` names the example's own.
  CommandLine(int argc, char** argv, std::map<std::string, std::string> defaults) : own_(std::move(defaults)) {
    for (int i = 1; i < argc; i += 2) {
      const std::string flag = argv[i];
      const bool is_setting = flag == "--device" || flag == "--threads" || flag == "--seed";
      if (i + 1 == argc || !(is_setting || own_.contains(flag))) refuse(flag);
      if (is_setting) {
        settings.set(flag.substr(2), argv[i + 1]);
      } else {
        own_[flag] = argv[i + 1];
      }
    }
  }

  const std::string& text(const std::string& flag) const { return own_.at(flag); }

  fempinn::Index count(const std::string& flag) const {
    const std::string& digits = text(flag);
    fempinn::Index value = 0;
    const char* end = digits.data() + digits.size();
    if (std::from_chars(digits.data(), end, value).ptr != end || value < 1) {
      throw fempinn::Error(fempinn::Failure::input, flag + " must be a positive whole number, not '" + digits + "'");
    }
    return value;
  }

  fempinn::Settings settings;

 private:
  [[noreturn]] void refuse(const std::string& flag) const {
    std::string flags = "--device, --threads, --seed";
    for (const auto& own : own_) flags += ", " + own.first;
    throw fempinn::Error(fempinn::Failure::input, "cannot use '" + flag + "'. Each of these takes a value: " + flags);
  }

  std::map<std::string, std::string> own_;
};

/// This process's resident memory now ("VmRSS:"), or the most that it has been ("VmHWM:").
inline double resident_bytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == key) status >> kibibytes;
  }
  return 1024 * kibibytes;
}

/// Runs an example, and turns an error into a message and the exit status that `fempinn` would give.
inline int guarded(int (*body)(int, char**), int argc, char** argv) {
  try {
    return body(argc, argv);
  } catch (const fempinn::Error& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return static_cast<int>(error.failure());
  }
}

}  // namespace example
