// Letting go of Python's lock, and taking it back.
#pragma once

#include <cxxabi.h>
#include <unistd.h>

#include <nanobind/nanobind.h>

namespace fempinn::python {

/// Before 3.14, Python ends a daemon thread that wants the GIL during shutdown by unwinding its stack, which C++
/// answers with an abort. This lets the thread sleep until the process ends, as later versions do.
template <class Call>
void sleep_at_shutdown(const Call& call) {
  try {
    call();
  } catch (const abi::__forced_unwind&) {
    for (;;) pause();
  }
}

class ReleasedGil {
 public:
  ReleasedGil() = default;
  ReleasedGil(const ReleasedGil&) = delete;
  ~ReleasedGil() {
    sleep_at_shutdown([this] { PyEval_RestoreThread(thread_); });
  }

 private:
  PyThreadState* thread_ = PyEval_SaveThread();
};

/// Runs `call`, which throws nothing, with the GIL that this thread has released.
template <class Call>
void with_gil(PyThreadState* thread, const Call& call) {
  sleep_at_shutdown([&] {
    PyEval_RestoreThread(thread);
    call();
    PyEval_SaveThread();
  });
}

template <class Work>
auto without_gil(const Work& work) {
  const ReleasedGil released;
  return work();
}

}  // namespace fempinn::python
