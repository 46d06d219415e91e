#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/autodiff/variable.hpp>

namespace fempinn::detail {

/// An engine's variables, and the arena that they live in once it is bound.
class Storage {
 public:
  struct Entry {
    std::string name;
    Role role;
    TensorType type;
    std::size_t offset;
  };

  explicit Storage(std::shared_ptr<Backend> backend) : backend_(std::move(backend)) {}

  Backend& backend() const { return *backend_; }
  const std::deque<Entry>& entries() const { return entries_; }
  /// Variables come first in the arena, and end here.
  std::size_t variable_bytes() const { return variable_bytes_; }
  std::size_t setup_bytes() const { return setup_bytes_; }
  /// Null until `allocate`.
  std::byte* arena() const { return arena_.get(); }

  int add(std::string name, Role role, const TensorType& type);
  void defer(std::function<void()> fill, std::size_t scratch_bytes);
  void reserve_host(std::size_t bytes);
  void allocate(std::size_t arena_bytes);
  /// Gives the variables their first values.
  void fill();

  template <class T>
  void write(int variable, std::span<const T> values, Index offset);
  template <class T>
  void read(int variable, std::span<T> values, Index offset);

 private:
  const Entry& checked(int variable, DType given, std::size_t count, Index offset) const;

  std::shared_ptr<Backend> backend_;
  /// This is a deque because Variable::name hands out references, which later variables must not move.
  std::deque<Entry> entries_;
  std::size_t variable_bytes_ = 0;
  std::vector<std::function<void()>> deferred_;
  std::size_t setup_bytes_ = 0;
  std::shared_ptr<std::byte> arena_;
  /// Values pass through these when they change type.
  std::vector<float> narrow_;
  std::vector<double> wide_;
};

}  // namespace fempinn::detail
