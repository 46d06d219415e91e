#include <fempinn/autodiff/variable.hpp>

#include <fempinn/autodiff/storage.hpp>
#include <fempinn/core/fail.hpp>

namespace fempinn {
namespace {

detail::Storage& existing(detail::Storage* storage) {
  if (!storage) detail::refuse("an empty Variable was used: make it with Engine::variable");
  return *storage;
}

}  // namespace

const char* name_of(Role role) {
  constexpr std::array<const char*, role_count> names{"weights", "optimiser",   "data",     "mesh",
                                                      "solver",  "activations", "workspace"};
  return names[static_cast<std::size_t>(role)];
}

const std::string& Variable::name() const { return existing(storage_).entries()[index_].name; }

TensorType Variable::type() const { return existing(storage_).entries()[index_].type; }

void Variable::write(std::span<const double> values, Index offset) const {
  existing(storage_).write(index_, values, offset);
}

void Variable::write(std::span<const float> values, Index offset) const {
  existing(storage_).write(index_, values, offset);
}

void Variable::write(std::span<const std::int32_t> values, Index offset) const {
  existing(storage_).write(index_, values, offset);
}

void Variable::read(std::span<double> values, Index offset) const { existing(storage_).read(index_, values, offset); }

void Variable::read(std::span<float> values, Index offset) const { existing(storage_).read(index_, values, offset); }

void Variable::read(std::span<std::int32_t> values, Index offset) const {
  existing(storage_).read(index_, values, offset);
}

void* Variable::address() const {
  std::byte* arena = existing(storage_).arena();
  return arena ? arena + storage_->entries()[index_].offset : nullptr;
}

void Variable::vacate() const {
  if (void* first = address()) storage_->backend().vacate({static_cast<std::byte*>(first), type().bytes()});
}

double Variable::item() const {
  double value = 0;
  read(std::span(&value, 1));
  return value;
}

std::vector<double> Variable::values() const {
  std::vector<double> all(shape().size());
  read(std::span(all));
  return all;
}

}  // namespace fempinn
