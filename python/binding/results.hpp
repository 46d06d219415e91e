#pragma once

#include <fempinn/case/result_fields.hpp>

#include "binding.hpp"

namespace fempinn::python {

/// The mesh, the datasets by their paths in a results file, and the model.
using Outcome = std::tuple<Mesh, NamedArrays, std::optional<Model>>;

/// Gathers each field of all samples in one array, which NumPy takes over without a copy.
class ArrayResults final : public ResultSink {
 public:
  bool will_keep(Index samples) override;
  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override { rest_.add_history(rows); }
  void set_model(const Model& model) override { rest_.set_model(model); }

  /// The last call.
  Outcome take(const Mesh& mesh);

 private:
  Index samples_ = 0;
  std::array<std::vector<double>, detail::result_fields.size()> fields_;
  Results rest_;  ///< Its samples have no fields.
};

Outcome read_outcome(const std::filesystem::path& path, bool allow_external_files);

}  // namespace fempinn::python
