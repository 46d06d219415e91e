#pragma once

#include <hwy/targets.h>

#include <support/test.hpp>

#include <fempinn/cpu/backend.hpp>

namespace fempinn::test {

/// Calls `body` with a checking back end for each instruction set that the kernels are built for and this CPU has.
template <class Body>
void for_each_instruction_set(const Body& body) {
  struct Restore {
    ~Restore() { hwy::DisableTargets(0); }
  } restore;
  // Taking away the best target, one at a time, walks down to the portable one, which cannot be taken away.
  std::string previous;
  std::int64_t disabled = 0;
  for (std::int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    hwy::DisableTargets(disabled);
    disabled |= targets & -targets;
    const std::shared_ptr<Backend> backend = cpu_backend({.threads = 1, .checking = true});
    if (backend->description() == previous) continue;
    previous = backend->description();
    INFO(previous);
    body(backend);
  }
}

}  // namespace fempinn::test
