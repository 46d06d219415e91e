#pragma once

#include <functional>

#include <fempinn/fem/body.hpp>

namespace fempinn::detail {

/// The mean of a field [B, 3 or 1, 3 or 1, G or 1, E] over each element's undeformed volume.
Tensor element_mean(const Body& body, const Tensor& field);

/// The elements of a body that pass a test. A subset of all or of none records no mask.
class ElementSubset {
 public:
  /// The test is kept until the engine binds.
  ElementSubset(const Body& body, const std::function<bool(Index element)>& has);

  explicit operator bool() const { return count_ > 0; }
  /// These two take a field whose last axis is [E]. The first puts zero outside the subset, and the second puts the
  /// element's mean inside it.
  Tensor masked(const Tensor& field) const;
  Tensor averaged(const Tensor& field) const;

 private:
  Tensor choose(const Tensor& inside, const Tensor& outside) const;

  Body body_;
  Index count_ = 0;
  Variable mask_;
};

}  // namespace fempinn::detail
