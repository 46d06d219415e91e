#pragma once

#include <cfenv>

namespace fempinn::detail {

/// While this lasts, the thread rounds to nearest, keeps subnormals and traps nothing. Then it has its own modes and
/// flags back. Simulation codes often trap division by zero, which our kernels do in lanes that they then drop.
class DefaultFloatEnvironment {
 public:
  DefaultFloatEnvironment() {
    std::fegetenv(&own_);
    std::fesetenv(FE_DFL_ENV);
  }
  DefaultFloatEnvironment(const DefaultFloatEnvironment&) = delete;
  DefaultFloatEnvironment& operator=(const DefaultFloatEnvironment&) = delete;
  ~DefaultFloatEnvironment() { std::fesetenv(&own_); }

 private:
  std::fenv_t own_{};
};

}  // namespace fempinn::detail
