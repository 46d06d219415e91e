#include <cli/summary.hpp>

#include "callbacks.hpp"
#include "results.hpp"

namespace fempinn::python {
namespace {

using Path = std::filesystem::path;

/// Has Python make a graph, from a command that runs without the GIL.
template <class... Arguments>
Graph graph_from(nb::handle make, const Arguments&... arguments) {
  using Node = std::tuple<std::string, std::vector<int>, std::vector<double>, std::vector<double>, std::string>;
  const nb::gil_scoped_acquire gil;
  const nb::object made = make(arguments...);
  Graph graph;
  for (const auto& [operation, inputs, numbers, per_sample, name] : nb::cast<std::vector<Node>>(made[0]))
    graph.nodes.push_back({operation, inputs, numbers, per_sample, name});
  for (const auto& [name, array] : nb::cast<std::map<std::string, Dense<double>>>(made[1])) {
    Graph::Array& own = graph.arrays[name];
    for (std::size_t axis = 0; axis < array.ndim(); ++axis) own.shape.append(static_cast<Index>(array.shape(axis)));
    own.values.assign(array.data(), array.data() + array.size());
  }
  return graph;
}

NamedArrays weights_of(const Model& model) {
  constexpr std::string_view group = "weights/";
  NamedArrays weights;
  for (const auto& [path, array] : model.arrays) {
    if (path.starts_with(group)) weights[path.substr(group.size())] = to_array(array.values, array.shape);
  }
  return weights;
}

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

  void set_own_network(const std::optional<nb::callable>& network, const std::optional<nb::callable>& loss,
                       bool is_on_nodes, std::string description) {
    makers_ = {network, loss};
    OwnNetwork own{.is_on_nodes = is_on_nodes, .description = std::move(description)};
    if (network) {
      own.network = [make = nb::handle(*network)](const Shape& image, Index outputs) {
        return graph_from(make, std::vector(image.begin(), image.end()), outputs);
      };
    }
    if (loss) {
      own.loss = [make = nb::handle(*loss)](const OwnNetwork::Fields& fields) {
        std::vector<std::pair<std::string, std::vector<Index>>> shapes;
        for (const auto& [name, shape] : fields) shapes.emplace_back(name, std::vector(shape.begin(), shape.end()));
        return graph_from(make, shapes);
      };
    }
    problem_.own_network = std::make_shared<const OwnNetwork>(std::move(own));
  }

  void start_from(Model model) { problem_.start = std::make_shared<const Model>(std::move(model)); }

  void add_case(Case other) {
    for (const auto& [name, text] : chosen_) other.settings.set(name, text);
    if (other.sources.empty())
      other.name = "case " + std::to_string(problem_.further_cases.size() + 2) + " of the list";
    problem_.notes.insert(problem_.notes.end(), other.notes.begin(), other.notes.end());
    problem_.further_cases.push_back(std::make_shared<const Case>(std::move(other)));
  }

  void count_samples(const nb::callable& counter) { counter_ = counter; }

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
    Callbacks callbacks(warn_, progress, counter_);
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
  Path written_;  ///< The output's absolute path, since a callback may change the folder.
  Warn warn_;
  nb::object counter_;
  std::array<std::optional<nb::callable>, 2> makers_;  ///< They make the graphs; the case borrows them.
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
  nb::class_<Model>(module, "Model")
      .def("settings", [](const Model& model) { return model.settings.chosen(); })
      .def("weights", weights_of);
  module.def("read_model", [](const Path& path, bool external) { return read_model(path, {external}); });
  module.def("write_model", [](const Model& model, const Path& path) {
    return notes_of_writing([&](const Observer& observer) { write_model(model, path, observer); });
  });
  module.def("read_results", read_outcome);
  module.def("setting_names", setting_names);

  nb::class_<Job>(module, "Job")
      .def(nb::init<Case, SettingTexts, std::optional<Path>, Warn>(), "case"_a, "settings"_a, "output"_a.none(),
           "warn"_a)
      .def("set_own_network", &Job::set_own_network, "network"_a.none(), "loss"_a.none(), "is_on_nodes"_a,
           "description"_a)
      .def("start_from", &Job::start_from, "model"_a)
      .def("add_case", &Job::add_case, "case"_a)
      .def("count_samples", &Job::count_samples)
      .def("plan", &Job::plan)
      .def("run", &Job::run, "resume"_a, "progress"_a.none())
      .def("solve", &Job::solve)
      .def("predict", &Job::predict, "model"_a, "source"_a.none())
      .def("failure", &Job::failure)
      .def("take_results", &Job::take_results);
}

}  // namespace fempinn::python
