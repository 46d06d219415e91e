#pragma once

#include <string>
#include <vector>

#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/parametric/dense.hpp>

namespace fempinn::detail {

/// Matrices and lists of indices in a file. HDF5 is row-major, so it holds each matrix transposed. An empty one is left
/// out.
class StoredMatrices {
 public:
  explicit StoredMatrices(Hdf5Object group) : group_(std::move(group)) {}

  void write(const std::string& name, const Eigen::Ref<const DenseMatrix>& matrix) const;
  template <class Number>
  void write_list(const std::string& name, const std::vector<Number>& list) const {
    if (!list.empty()) group_.add_dataset(name, {std::ssize(list)}, list.data());
  }

  Index rows(const std::string& name) const { return extent(name, 1); }
  Index columns(const std::string& name) const { return extent(name, 0); }
  /// Refuses another shape, and a value that is not finite.
  DenseMatrix read(const std::string& name, Index rows, Index columns) const;
  /// Refuses a value that is not under its end. The `ends` repeat.
  template <class Number>
  std::vector<Number> read_list(const std::string& name, const std::vector<Index>& ends) const {
    const std::vector<Index> list = indices(name, ends);
    return {list.begin(), list.end()};
  }

 private:
  Index extent(const std::string& name, int axis) const;
  std::vector<Index> indices(const std::string& name, const std::vector<Index>& ends) const;

  Hdf5Object group_;
};

}  // namespace fempinn::detail
