#pragma once

#include <stdexcept>
#include <string>

namespace fempinn {

/// Why a call failed. The values are the exit statuses of the command line.
enum class Failure { computation = 1, input = 2, memory = 3, device = 4, stopped = 130 };

/// The one exception that the library throws. Its message names the file, the place and the cause.
class Error : public std::runtime_error {
 public:
  Error(Failure failure, const std::string& message) : std::runtime_error(message), failure_(failure) {}
  Failure failure() const { return failure_; }

 private:
  Failure failure_;
};

}  // namespace fempinn
