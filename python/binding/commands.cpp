#include <cli/summary.hpp>

#include "callbacks.hpp"
#include "results.hpp"

namespace fempinn::python {
namespace {

using Path = std::filesystem::path;
using Warn = nb::typed<nb::callable, void(std::string)>;

/// One command on one case. Each returns its summary as JSON.
class Job {
 public:
  Job(Case problem, SettingTexts settings, std::optional<Path> output, Warn warn)
      : problem_(std::move(problem)), chosen_(std::move(settings)), output_(std::move(output)), warn_(std::move(warn)) {
    for (const auto& [name, text] : chosen_) problem_.settings.set(name, text);
    if (!problem_.settings.device_description.empty()) problem_.sources.push_back(problem_.settings.device_description);
    if (output_ && output_->empty()) throw Error(Failure::input, "the output has no name");
    if (output_) written_ = std::filesystem::absolute(*output_);
  }

  std::string plan() {
    return summary_of([&](const Observer& observer) { return fempinn::plan(problem_, observer); });
  }

  std::string run(bool resume, const std::optional<nb::callable>& progress) {
    const auto work = [&](const Observer& observer) {
      return output_ ? to_file(observer, resume).run(problem_) : fempinn::run(problem_, results_, observer);
    };
    return summary_of(work, progress ? nb::handle(*progress) : nb::handle());
  }

  std::string solve() {
    return summary_of([&](const Observer& observer) {
      host::warn_of_idle_settings(chosen_, "solve", observer);
      return output_ ? to_file(observer).solve(problem_) : fempinn::solve(problem_, results_, observer);
    });
  }

  std::string predict(Model model, const std::optional<Path>& source) {
    host::choose_for_prediction(chosen_, model, source.value_or("memory").string(), problem_);
    return summary_of([&](const Observer& observer) {
      host::warn_of_idle_settings(chosen_, "predict", observer);
      return output_ ? to_file(observer).predict(model, problem_)
                     : fempinn::predict(model, problem_, results_, observer);
    });
  }

  /// Why some samples are missing from the results; empty if none is.
  const std::string& failure() const { return failure_; }
  Outcome take_results() { return std::move(outcome_); }

 private:
  host::Job to_file(const Observer& observer, bool resume = false) const {
    return {.options = {*output_, resume}, .observer = observer, .is_read_back = true};
  }

  void note_failures(const PlanReport& /*plan*/) {}
  void note_failures(const RunReport& run) {
    if (!run.failed_samples.empty()) failure_ = host::failure_text(run.failed_samples, run.samples_written);
  }
  void note_failures(const SolveReport& solve) {
    if (solve.failed_samples.empty()) return;
    failure_ = host::failure_text(solve.failed_samples, solve.samples);
    if (solve.samples == 0) throw Error(Failure::computation, failure_);
  }

  template <class Work>
  std::string summary_of(const Work& work, nb::handle progress = {}) {
    Callbacks callbacks(warn_, progress);
    const cli::CaseSize size{problem_.mesh.node_count(), problem_.mesh.element_count(), problem_.samples()};
    const auto to_the_end = [&](const Observer& observer) {
      using Report = decltype(work(observer));
      Report report;
      try {
        report = work(observer);
      } catch (const SamplesFailed<Report>& failure) {
        report = failure.report();
      }
      note_failures(report);
      return report;
    };
    const cli::Summary summary{callbacks.observe(to_the_end), size, output_.value_or("").string()};
    // This comes before the JSON, whose peak memory has to include it.
    outcome_ = output_ ? read_outcome(written_, false) : to_outcome(results_.take(problem_.mesh));
    std::vector<std::string> notes = problem_.notes;
    notes.insert(notes.end(), callbacks.notes().begin(), callbacks.notes().end());
    return cli::summary_json(summary, notes, callbacks.warnings());
  }

  Case problem_;
  SettingTexts chosen_;
  std::optional<Path> output_;
  Path written_;  ///< The same, even if a callback changes the folder.
  Warn warn_;
  host::ArraySink results_;
  Outcome outcome_;
  std::string failure_;
};

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  for (SettingDescription& setting : describe_settings()) names.push_back(std::move(setting.name));
  return names;
}

}  // namespace

void bind_commands(nb::module_& module) {
  nb::class_<Model>(module, "Model").def("settings", [](const Model& model) { return model.settings.chosen(); });
  module.def("read_model", [](const Path& path, bool external) { return read_model(path, {external}); });
  module.def("write_model", [](const Model& model, const Path& path) {
    return notes_of_writing([&](const Observer& observer) { write_model(model, path, observer); });
  });
  module.def("read_results", read_outcome);
  module.def("setting_names", setting_names);

  nb::class_<Job>(module, "Job")
      .def(nb::init<Case, SettingTexts, std::optional<Path>, Warn>(), "case"_a, "settings"_a, "output"_a.none(),
           "warn"_a)
      .def("plan", &Job::plan)
      .def("run", &Job::run, "resume"_a, "progress"_a.none())
      .def("solve", &Job::solve)
      .def("predict", &Job::predict, "model"_a, "source"_a.none())
      .def("failure", &Job::failure)
      .def("take_results", &Job::take_results);
}

}  // namespace fempinn::python
