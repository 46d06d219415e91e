// What an operation is to the tape. To add one: define an Operation with its derivative, record it with
// Tape::record, give each back end a kernel for it, and give it a row in the table of check/.
#pragma once

#include <array>
#include <cstring>
#include <span>
#include <type_traits>

#include <fempinn/autodiff/tensor.hpp>

namespace fempinn::detail {

inline constexpr int max_inputs = 8;

/// An operation's settings, as the bytes of a plain struct. Tapes are compared byte by byte, so the struct must have
/// no padding. What changes from step to step belongs in a tensor instead.
class Attributes {
 public:
  Attributes() = default;

  template <class Plain>
  explicit Attributes(const Plain& plain) {
    static_assert(std::has_unique_object_representations_v<Plain> || std::is_same_v<Plain, double>);
    static_assert(sizeof(Plain) <= sizeof(bytes_));
    std::memcpy(bytes_.data(), &plain, sizeof plain);
  }

  template <class Plain>
  Plain as() const {
    Plain plain;
    std::memcpy(static_cast<void*>(&plain), bytes_.data(), sizeof plain);
    return plain;
  }

  bool operator==(const Attributes&) const = default;

 private:
  std::array<unsigned char, 64> bytes_{};
};

/// A recorded operation, as its derivative sees it.
struct Adjoint {
  std::span<const Tensor> inputs;
  Tensor output;
  Tensor gradient;  ///< The gradient of the loss with respect to the output.
  Attributes attributes;
  /// Empty at first, and kept between the calls for one node's inputs: a place for what their gradients share.
  Tensor& shared;
};

struct Operation {
  const char* name;

  /// Records the gradient with respect to one floating-point input, in ordinary operations. It is called only for
  /// inputs that need one. An empty tensor means zero; a null function makes differentiating an error.
  Tensor (*derivative)(const Adjoint& adjoint, int input) = nullptr;

  /// Roughly the floating-point operations of one call, for choosing what to recompute. Null means one per value.
  double (*cost)(std::span<const TensorType> inputs, const TensorType& output) = nullptr;
};

/// A fixed symmetric linear map made of many operations, such as the inverse of a stiffness matrix. The tape sees
/// one operation that is its own adjoint, and keeps nothing of its inside for the backward pass.
class SymmetricMap {
 public:
  virtual ~SymmetricMap() = default;
  Tensor operator()(const Tensor& x) const;

 private:
  virtual Tensor apply(const Tensor& x) const = 0;
};

}  // namespace fempinn::detail
