#pragma once

#include <memory>
#include <string>
#include <vector>

#include <fempinn/autodiff/backend.hpp>

namespace fempinn::detail {

/// A program as a list of kernel calls on values that have a size but no address yet. Each value is written once.
struct Schedule {
  struct Value {
    std::string name;
    TensorType type;
    std::size_t bytes;  ///< Aligned, with the kernel's reserve.
    int variable = -1;  ///< The variable whose memory it lives in, if any.
  };

  struct Call {
    std::shared_ptr<const Kernel> kernel;
    std::vector<int> inputs;
    int output;
    std::vector<int> overwritable;  ///< The inputs whose memory the output may take.
    double cost;
  };

  std::string name;
  std::vector<Value> values;
  std::vector<Call> calls;
};

}  // namespace fempinn::detail
