// What the functions of the C interface share.
#pragma once

#include <fempinn/fempinn.h>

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

/// The defaults for NULL. It refuses a wrong size or device.
fempinn_options checked_options(const fempinn_options* chosen);

}  // namespace fempinn::detail
