// The checkpoint of a reduced model. Nearly all of its training goes into solves, and all else follows from them. So
// it keeps each solution as it comes, and a run that is started again takes them in the place of solving.
#pragma once

#include <cstdint>
#include <filesystem>
#include <fstream>
#include <span>

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

class SolveJournal {
 public:
  /// A journal that keeps nothing.
  SolveJournal() = default;
  /// The journal beside the results file `output`, whose lock guards it too. The observer is borrowed.
  SolveJournal(const std::filesystem::path& output, const Problem& problem, const Observer& observer);

  /// Fills `values` from the next record, if that is whole and was made for this problem and these inputs. Otherwise it
  /// calls `solve` to fill them, and they take the place of all further records.
  void recall_or_solve(std::initializer_list<std::span<const double>> inputs, std::span<double> values,
                       FunctionRef<void()> solve);
  /// Deletes the journal, which is of no use once the model has been written.
  void remove();

 private:
  bool recall(std::uint64_t key, std::span<double> values);
  void keep(std::uint64_t key, std::span<const double> values);

  std::filesystem::path path_;
  const Observer* observer_ = nullptr;
  std::uint64_t problem_checksum_ = 0;
  std::ifstream earlier_;
  std::uintmax_t end_ = 0;  ///< Where the records that this run has read or written end.
};

}  // namespace fempinn::detail
