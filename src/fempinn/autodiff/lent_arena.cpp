#include <fempinn/autodiff/lent_arena.hpp>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

ArenaTooSmall::ArenaTooSmall(std::size_t lent, std::size_t needed)
    : Error(Failure::memory, fmt::format("the arena that was lent has {} bytes, and {} are needed", lent, needed)),
      needed_(needed) {}

std::shared_ptr<std::byte> LentArena::take(std::size_t bytes) {
  if (bytes > size()) throw ArenaTooSmall(size(), bytes);
  if (!holder_.expired()) fail(Failure::memory, "the arena that was lent is still in use by another engine");
  std::shared_ptr<std::byte> start(bytes_.data(), [](std::byte*) {});
  holder_ = start;
  return start;
}

}  // namespace fempinn::detail
