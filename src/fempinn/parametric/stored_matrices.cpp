#include <fempinn/parametric/stored_matrices.hpp>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {

void StoredMatrices::write(const std::string& name, const Eigen::Ref<const DenseMatrix>& matrix) const {
  if (matrix.size() > 0) group_.add_dataset(name, {matrix.cols(), matrix.rows()}, matrix.data());
}

Index StoredMatrices::extent(const std::string& name, int axis) const {
  if (!group_.has_member(name)) return 0;
  const Shape shape = group_.member(name).shape();
  if (shape.rank() != 2) refuse("{}/{} must have two axes", group_.place(), name);
  return shape[axis];
}

DenseMatrix StoredMatrices::read(const std::string& name, Index rows, Index columns) const {
  if (rows == 0 || columns == 0) return DenseMatrix::Zero(rows, columns);
  const Hdf5Object dataset = group_.member(name);
  const Shape expected{columns, rows};
  if (dataset.shape() != expected) refuse("{} must have the shape {}", dataset.place(), expected.text());
  dataset.require_stored();
  dataset.check_chunks();
  DenseMatrix matrix(rows, columns);
  dataset.read_slices(0, 0, columns, span_of(matrix));
  if (!matrix.allFinite()) refuse("{} holds a value that is not finite", dataset.place());
  return matrix;
}

std::vector<Index> StoredMatrices::indices(const std::string& name, const std::vector<Index>& ends) const {
  std::vector<Index> list;
  if (!group_.has_member(name)) return list;
  for (const double value : group_.member(name).numbers()) {
    if (!(value >= 0 && value < static_cast<double>(ends[list.size() % ends.size()]))) {
      refuse("{}/{} holds {}, which is out of range", group_.place(), name, value);
    }
    list.push_back(static_cast<Index>(value));
  }
  return list;
}

}  // namespace fempinn::detail
