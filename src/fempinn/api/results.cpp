#include <fempinn/api/results.hpp>

#include <fempinn/io/results_file.hpp>

namespace fempinn {

void Results::add_sample(const SampleResult& result) {
  const auto copy = [](std::span<const double> values) { return std::vector(values.begin(), values.end()); };
  samples.push_back({result.sample, copy(result.displacement), copy(result.reaction), copy(result.internal_force),
                     copy(result.stress), copy(result.von_mises), copy(result.modulus), copy(result.error_density),
                     result.error_bound, result.error_estimate});
}

void Results::add_history(std::span<const HistoryRow> rows) { history.insert(history.end(), rows.begin(), rows.end()); }

void Results::set_model(const Model& trained) { model = trained; }

void write_model(const Model& model, const std::filesystem::path& path) {
  ResultsFile file(path, model.mesh);
  file.set_model(model);
  file.commit();
}

}  // namespace fempinn
