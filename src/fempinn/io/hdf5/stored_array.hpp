// Arrays as users store them: with their axes in any order, and with any axes of length one added or left out.
#pragma once

#include <array>
#include <string>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// What a dataset should hold: [samples, rows, columns].
struct ArrayForm {
  static constexpr Index any = -1;

  std::array<Index, 3> extents;
  std::string description;  ///< For messages, as "[N, 3] with N = 81".
};

/// What the datasets read so far say about a file, to settle shapes that could be read in two ways.
struct AxisHabits {
  bool in_order = false;  ///< Some had their axes in the documented order,
  bool reversed = false;  ///< and some in the opposite one, as column-major languages write them.
  Index samples = 1;
  int format_version = first_format_version;
};

/// A dataset, and the part that each of its axes plays.
class StoredArray {
 public:
  /// Refuses a shape that does not fit the form, or that fits it in two ways between which `habits` do not decide.
  /// A line in `notes` tells of a decision that a user might not expect.
  StoredArray(Hdf5Object dataset, const ArrayForm& form, AxisHabits& habits, std::vector<std::string>& notes);

  /// The number of samples (axis 0), rows (1) or columns (2).
  Index extent(int axis) const { return axes_[axis] < 0 ? 1 : stored_[axes_[axis]]; }
  const Hdf5Object& dataset() const { return dataset_; }
  /// One row of an array that has one sample and several rows.
  std::vector<double> row(Index index) const;
  /// The first sample, as [rows, columns].
  std::vector<double> values() const;
  /// Reads from the file, a sample or a few at a time.
  SampleField field() const;
  /// Notes values that were never written. A writer that stopped early leaves whole samples so, and those are refused
  /// unless the dataset has a fill value of its own, or `may_skip_samples`.
  void check_written(bool may_skip_samples, std::vector<std::string>& notes) const;

 private:
  class BlockReader;

  Hdf5Object dataset_;
  Shape stored_;
  std::array<int, 3> axes_{};  ///< The stored axis of each, or -1 for an axis of length one.
};

}  // namespace fempinn::detail
