// What the kernel factories of every back end share.
#pragma once

#include <memory>
#include <utility>

#include <fempinn/autodiff/backend.hpp>

namespace fempinn::detail {

/// A kernel from a callable that takes the Buffers.
template <class Body>
std::unique_ptr<Kernel> make_kernel(Body body, std::size_t workspace_bytes = 0, std::size_t reserve_bytes = 0) {
  class Closure final : public Kernel {
   public:
    Closure(Body body, std::size_t workspace, std::size_t reserve)
        : body_(std::move(body)), workspace_(workspace), reserve_(reserve) {}
    std::size_t workspace_bytes() const override { return workspace_; }
    std::size_t reserve_bytes() const override { return reserve_; }
    void run(const Buffers& buffers) const override { body_(buffers); }

   private:
    Body body_;
    std::size_t workspace_, reserve_;
  };
  return std::make_unique<Closure>(std::move(body), workspace_bytes, reserve_bytes);
}

/// Calls visit(float{}) or visit(double{}).
template <class Visitor>
auto with_real(DType dtype, Visitor&& visit) {
  return dtype == DType::float64 ? visit(double{}) : visit(float{});
}

}  // namespace fempinn::detail
