// What the functions of the C interface share.
#pragma once

#include <fempinn/fempinn.h>

#include <functional>
#include <optional>

#include <fempinn/api/resources.hpp>
#include <fempinn/case/settings.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

/// Turns an exception into a status, and keeps its message for fempinn_last_error.
int status_of(FunctionRef<void()> call) noexcept;

template <class T>
T& not_null(T* pointer, const char* name) {
  if (!pointer) refuse("{} is NULL", name);
  return *pointer;
}

/// Returns the options, or the defaults for NULL. It refuses a wrong size or device.
fempinn_options checked_options(const fempinn_options* chosen);
/// These three take options that `checked_options` has returned.
Device device_of(const fempinn_options& options);
Resources resources_of(const fempinn_options& options);
std::function<void(const std::string&)> warning_of(const fempinn_options& options);

/// In C, 0 asks for the default.
inline std::optional<double> tolerance_of(double given) { return given == 0 ? std::nullopt : std::optional(given); }

}  // namespace fempinn::detail
