#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <fempinn/core/error.hpp>

namespace fempinn::detail {

class ArenaTooSmall : public Error {
 public:
  ArenaTooSmall(std::size_t lent, std::size_t needed);
  std::size_t needed() const { return needed_; }

 private:
  std::size_t needed_;
};

/// A caller's memory, which a back end hands to one engine at a time.
class LentArena {
 public:
  /// With no bytes it stands for no loan.
  explicit LentArena(std::span<std::byte> bytes) : bytes_(bytes) {}

  explicit operator bool() const { return !bytes_.empty(); }
  std::size_t size() const { return bytes_.size(); }
  /// Returns the start of the memory, which is not cleared. It can be taken again when the last owner lets go.
  std::shared_ptr<std::byte> take(std::size_t bytes);

 private:
  std::span<std::byte> bytes_;
  std::weak_ptr<std::byte> holder_;
};

}  // namespace fempinn::detail
