#pragma once

#include <span>
#include <string>

#include <fempinn/autodiff/variable.hpp>

namespace fempinn::detail {

/// Carries named state into a checkpoint or out of one, so that one function describes both directions. The names are
/// part of the checkpoint's format: they must not depend on the order of the weights, or on how they lie in memory.
class StateArchive {
 public:
  /// `rows` runs of `size` values of a variable, which start `stride` apart.
  struct Part {
    Index offset;
    Index size;
    Index rows = 1;
    Index stride = 0;
  };

  virtual ~StateArchive() = default;
  /// False where the checkpoint that is being read was written without this state.
  virtual bool has(const std::string& name) const = 0;
  virtual void values(const std::string& name, std::span<double> values) = 0;
  virtual void part(const std::string& name, const Variable& variable, const Part& part) = 0;

  void whole(const std::string& name, const Variable& variable) { part(name, variable, {0, variable.shape().size()}); }

  template <class Number>
  void number(const std::string& name, Number& number) {
    auto value = static_cast<double>(number);
    values(name, std::span(&value, 1));
    number = static_cast<Number>(value);
  }
};

}  // namespace fempinn::detail
