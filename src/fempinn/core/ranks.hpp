#pragma once

#include <cstddef>
#include <span>

namespace fempinn {

/// The processes that share one command. This class is one process alone; the command line derives one that speaks MPI,
/// which the library therefore does not link. On rank 0, any call may throw the Error that another has failed with.
class Ranks {
 public:
  virtual ~Ranks() = default;

  /// A process that works alone.
  static Ranks& alone() {
    static Ranks one;
    return one;
  }

  virtual int rank() const { return 0; }
  virtual int count() const { return 1; }
  /// How many of them share this machine.
  virtual int local_count() const { return 1; }

  /// Every rank makes these calls, in the same order, and all get the same bits: the sums, or rank 0's bytes.
  virtual void sum(std::span<double> /*values*/) {}
  virtual void broadcast(std::span<std::byte> /*bytes*/) {}

  /// From another rank to rank 0, in order.
  virtual void send(std::span<const std::byte> /*bytes*/) {}
  virtual void receive(int /*rank*/, std::span<std::byte> /*bytes*/) {}

  /// Rank 0 checks the case, and writes every file.
  bool leads() const { return rank() == 0; }

  bool any(bool condition) {
    double votes = condition ? 1 : 0;
    sum(std::span(&votes, 1));
    return votes > 0;
  }
  void wait_for_all() { any(false); }

  /// Gives every rank rank 0's string or vector.
  template <class Sequence>
  void share(Sequence& sequence) {
    std::size_t size = sequence.size();
    broadcast(std::as_writable_bytes(std::span(&size, 1)));
    sequence.resize(size);
    broadcast(std::as_writable_bytes(std::span(sequence)));
  }
};

}  // namespace fempinn
