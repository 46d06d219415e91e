#pragma once

#include <fempinn/case/results.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// Writes the group /history of a results file, which a checkpoint copies.
class StoredHistory {
 public:
  explicit StoredHistory(const Hdf5Object& root);
  void append(std::span<const HistoryRow> rows);

 private:
  Hdf5Object group_, loss_, resident_, device_;
  std::optional<Hdf5Object> residual_;
};

/// Hands over a file's history, some hundred rows at a time.
void read_history(const Hdf5Object& root, FunctionRef<void(std::span<const HistoryRow>)> take);

}  // namespace fempinn::detail
