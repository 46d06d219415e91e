#include <fempinn/api/results.hpp>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/io/results_file.hpp>

namespace fempinn {

void Results::add_sample(const SampleResult& result) {
  Sample& kept =
      (result.step == 0 ? samples : earlier_steps).emplace_back(Sample{.sample = result.sample, .step = result.step});
  for (const detail::ResultField& field : detail::result_fields) {
    (kept.*field.owned).assign((result.*field.view).begin(), (result.*field.view).end());
  }
  for (const detail::ResultFigure& figure : detail::result_figures) kept.*figure.owned = result.*figure.view;
}

void Results::add_history(std::span<const HistoryRow> rows) { history.insert(history.end(), rows.begin(), rows.end()); }

void Results::set_model(const Model& trained) { model = trained; }

void write_model(const Model& model, const std::filesystem::path& path, const Observer& observer) {
  ResultsFile file(path, model.mesh);
  file.set_model(model);
  file.commit(observer);
}

}  // namespace fempinn
