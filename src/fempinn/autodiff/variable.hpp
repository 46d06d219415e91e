#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <fempinn/core/shape.hpp>

namespace fempinn {

namespace detail {
class Storage;
}

/// What memory is for, in the table that a plan prints.
enum class Role : std::uint8_t { weights, optimizer, data, mesh, solver, activations, workspace };
inline constexpr int role_count = 7;
const char* name_of(Role role);

/// An array in an engine's arena that lives from step to step: weights, data, tables, results. It starts as zeros.
/// The handle is light, and valid as long as its engine.
class Variable {
 public:
  Variable() = default;

  explicit operator bool() const { return storage_ != nullptr; }
  const std::string& name() const;
  TensorType type() const;
  Shape shape() const { return type().shape; }
  DType dtype() const { return type().dtype; }

  /// Copies values in from position `offset` on, converting between float32 and float64. Before Engine::bind the
  /// values wait in a host copy (for large arrays see Engine::defer); after it nothing is allocated.
  void write(std::span<const double> values, Index offset = 0) const;
  void write(std::span<const float> values, Index offset = 0) const;
  void write(std::span<const std::int32_t> values, Index offset = 0) const;

  /// Waits for the programs already started, and copies values out. Allocates nothing.
  void read(std::span<double> values, Index offset = 0) const;
  void read(std::span<float> values, Index offset = 0) const;
  void read(std::span<std::int32_t> values, Index offset = 0) const;

  /// The first value.
  double item() const;
  /// All the values, in a new vector.
  std::vector<double> values() const;

  /// Where its values lie in the device's memory, or null before Engine::bind. On a GPU, use them on the engine's
  /// stream.
  void* address() const;

  /// After Engine::bind: forgets the values, so that the CPU need not keep their pages until they are next written.
  void vacate() const;

  bool operator==(const Variable&) const = default;

 private:
  friend class Engine;
  friend class Tape;
  Variable(detail::Storage* storage, int index) : storage_(storage), index_(index) {}

  detail::Storage* storage_ = nullptr;
  int index_ = -1;
};

}  // namespace fempinn
