#include "callbacks.hpp"

namespace fempinn::python {

template <class Call>
void Callbacks::in_python(const Call& call) {
  if (raised_) return;
  with_gil(thread_, [&] {
    try {
      call();
    } catch (const std::exception&) {
      raised_ = std::current_exception();
    }
  });
}

bool Callbacks::was_interrupted() {
  // Beside a busy Python thread, taking the GIL costs 5 ms.
  constexpr double interval = 0.05;
  if (std::chrono::duration<double>(std::chrono::steady_clock::now() - signals_checked_).count() >= interval) {
    in_python([] {
      if (PyErr_CheckSignals() != 0) throw nb::python_error();
    });
    signals_checked_ = std::chrono::steady_clock::now();
  }
  return raised_ != nullptr;
}

Callbacks::Callbacks(nb::handle warn, nb::handle progress, nb::handle count_samples) {
  observer_.warning = [this, warn](const std::string& line) {
    warnings_.push_back(line);
    in_python([&] { warn(to_text(line)); });
  };
  observer_.note = [this, warn](const std::string& line) {
    notes_.push_back(line);
    in_python([&] { warn(to_text(line)); });
  };
  observer_.stop_requested = [this] { return was_interrupted(); };
  if (count_samples) {
    observer_.sample_done = [this, count_samples](Index done, Index all) {
      in_python([&] { count_samples(done, all); });
    };
  }
  if (!progress) return;
  observer_.progress = [this, progress](const Progress& now) {
    bool goes_on = true;
    in_python([&] {
      goes_on = nb::cast<bool>(progress("step"_a = now.step, "fraction"_a = now.fraction, "seconds"_a = now.seconds,
                                        "seconds_left"_a = now.seconds_left, "learning_rate"_a = now.learning_rate,
                                        "loss"_a = now.latest.loss, "residual"_a = nb::cast(now.latest.residual),
                                        "resident_bytes"_a = now.latest.resident_bytes,
                                        "device_bytes"_a = now.latest.device_bytes));
    });
    return goes_on;
  };
}

}  // namespace fempinn::python
