// What the kernel factories of every back end share.
#pragma once

#include <memory>
#include <utility>

#include <fempinn/autodiff/backend.hpp>

namespace fempinn::detail {

/// A kernel from a callable that takes the Buffers.
template <class Body>
std::unique_ptr<Kernel> make_kernel(Body body, std::size_t workspace_bytes = 0) {
  class Closure final : public Kernel {
   public:
    Closure(Body body, std::size_t bytes) : body_(std::move(body)), bytes_(bytes) {}
    std::size_t workspace_bytes() const override { return bytes_; }
    void run(const Buffers& buffers) const override { body_(buffers); }

   private:
    Body body_;
    std::size_t bytes_;
  };
  return std::make_unique<Closure>(std::move(body), workspace_bytes);
}

/// Calls visit(float{}) or visit(double{}).
template <class Visitor>
auto with_real(DType dtype, Visitor&& visit) {
  return dtype == DType::float64 ? visit(double{}) : visit(float{});
}

}  // namespace fempinn::detail
