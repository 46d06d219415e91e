#pragma once

#include <optional>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {

/// Hands on the results of a solved case as those of the user's. All its memory is taken when it is made, so that a
/// plan counts it.
class UsersResults final : public ResultSink {
 public:
  /// Both are borrowed. The case's samples are those of the results from `first_sample` on, of `all_samples`
  /// if it is one of several cases that fill them.
  UsersResults(SolvedCase& solved, ResultSink& results, Index first_sample = 0, std::optional<Index> all_samples = {});

  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override { results_.add_history(rows); }
  void set_model(const Model& model) override;
  bool will_keep(Index samples) override { return results_.will_keep(all_samples_.value_or(samples)); }

 private:
  std::span<const double> at_users_nodes(const ResultField& field, std::span<const double> solved);
  std::span<const std::int32_t> at_users_corners(std::span<const std::int32_t> solved);
  void share_among_joined(std::span<double> values) const;
  void move_to_held_nodes(std::span<double> forces) const;

  SolvedCase& solved_;
  ResultSink& results_;
  Index first_sample_;
  std::optional<Index> all_samples_;
  std::optional<EdgeNodes> edges_;  ///< The nodes that raising has added.
  OwnedSample values_;              ///< Only the fields that the map changes are not empty.
  std::vector<std::int32_t> corner_sides_;
};

}  // namespace fempinn::detail
