// Static condensation of an element's symmetric matrix, which is given by its lower triangle. Its rows are `stride`
// apart, which is a multiple of 4, and what lies above the diagonal is spoilt.
#pragma once

namespace fempinn::detail {

/// Eliminates the rows from `kept` to `size`, and returns whether all their pivots are positive.
bool condense(double* lower, int stride, int kept, int size);
/// Solves with a matrix all of whose `count` rows have been eliminated.
void solve_condensed(const double* lower, int stride, int count, double* x);

}  // namespace fempinn::detail
