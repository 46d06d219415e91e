#pragma once

#include <chrono>
#include <exception>

#include "binding.hpp"

namespace fempinn::python {

/// Lets a command that runs without the GIL call Python, and be stopped by whatever Python raises there or in a signal
/// handler. The exception waits here, so that the command can first save its checkpoint.
class Callbacks {
 public:
  explicit Callbacks(nb::handle warn, nb::handle progress = {}, nb::handle count_samples = {});
  Callbacks(const Callbacks&) = delete;

  /// Runs work(observer) without the GIL.
  template <class Work>
  auto observe(const Work& work) {
    try {
      auto report = without_gil([&] { return work(observer_); });
      if (!raised_) return report;
    } catch (const Error& error) {
      if (error.failure() != Failure::stopped) throw;
    }
    std::rethrow_exception(raised_);
  }

  const std::vector<std::string>& notes() const { return notes_; }
  const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  template <class Call>
  void in_python(const Call& call);
  bool was_interrupted();

  PyThreadState* thread_ = PyThreadState_Get();
  Observer observer_;
  std::exception_ptr raised_;
  std::chrono::steady_clock::time_point signals_checked_ = std::chrono::steady_clock::now();
  std::vector<std::string> notes_;
  std::vector<std::string> warnings_;
};

}  // namespace fempinn::python
