#include <fempinn/linalg/condensation.hpp>

#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

/// It goes from the last row up, so that every update starts at the beginning of a row.
FEMPINN_FMA_CLONES bool eliminate_rows(double* lower, int stride, int kept, int size) {
  bool is_positive = true;
  for (int pivot = size - 1; pivot >= kept; --pivot) {
    const double* source = lower + pivot * stride;
    const double reciprocal = 1 / source[pivot];
    is_positive = is_positive && source[pivot] > 0;
    for (int row = 0; row < pivot; ++row) {
      double* target = lower + row * stride;
      const double factor = source[row] * reciprocal;
      for (int k = 0; k <= row; k += 4) {
        store_lanes(load_lanes<FourDoubles>(target + k) - factor * load_lanes<FourDoubles>(source + k), target + k);
      }
    }
  }
  return is_positive;
}

}  // namespace

bool condense(double* lower, int stride, int kept, int size) { return eliminate_rows(lower, stride, kept, size); }

void solve_condensed(const double* lower, int stride, int count, double* x) {
  for (int pivot = count - 1; pivot >= 0; --pivot) {
    const double* source = lower + pivot * stride;
    for (int k = 0; k < pivot; ++k) x[k] -= source[k] / source[pivot] * x[pivot];
  }
  for (int pivot = 0; pivot < count; ++pivot) {
    const double* source = lower + pivot * stride;
    for (int k = 0; k < pivot; ++k) x[pivot] -= source[k] * x[k];
    x[pivot] /= source[pivot];
  }
}

}  // namespace fempinn::detail
