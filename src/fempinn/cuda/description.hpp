#pragma once

#include <cstddef>
#include <string>

namespace fempinn::detail::cuda {

/// A GPU as cuDNN describes it, and the few facts in that which fempinn's own kernels and plans go by.
struct Description {
  std::string json;
  std::string name;
  int multiprocessors;
  std::size_t memory_bytes;
};

/// `source` starts the message that refuses bad text.
Description parse_description(const std::string& json, const std::string& source);
/// Returns the description of an H100 if no file is named.
Description read_description(const std::string& file);

}  // namespace fempinn::detail::cuda
