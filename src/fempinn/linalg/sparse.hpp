// A fixed sparse matrix, held in an engine and applied to a batch.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/core/pattern.hpp>

namespace fempinn::detail {

struct SparseMatrix {
  Pattern pattern;
  std::vector<double> weights;  ///< [entries]
};

/// A linear map from [B, columns, C] to [B, rows, C], the same for every sample and channel. It keeps its transpose
/// too, which gives its derivative.
class SparseMap {
 public:
  SparseMap() = default;
  /// Engine::bind calls `build`, so a plan does not pay for the matrix. It may have fewer entries than `size` allows.
  /// `build_bytes` is the host memory that it takes beside its result.
  SparseMap(Engine& engine, const std::string& name, Role role, SparseSize size, DType dtype,
            std::function<SparseMatrix()> build, std::size_t build_bytes = 0);

  Tensor operator()(const Tensor& x) const;
  SparseMap transposed() const;

 private:
  struct Tables {
    Variable starts, columns, weights;
  };
  Tables forward_, backward_;
};

/// Refuses an operand of a sparse operation that has another shape or type.
void require_operand(const char* operation, const Tensor& x, const Shape& expected, DType dtype);

}  // namespace fempinn::detail
