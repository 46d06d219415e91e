#include <fempinn/parametric/model.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/core/stopwatch.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/io/hdf5/stored_problem.hpp>
#include <fempinn/io/hdf5/stored_settings.hpp>
#include <fempinn/io/problem/problem_file.hpp>
#include <fempinn/io/results_reading.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/parametric/calibration.hpp>
#include <fempinn/parametric/point_table.hpp>
#include <fempinn/parametric/shared_points.hpp>

namespace fempinn {

using detail::refuse;

namespace {

constexpr double usual_tolerance = 0.01;

std::string extension_of(const std::filesystem::path& path) {
  return detail::canonical_name(path.extension().string());
}

TableReport report_of(const Answers& answers, std::vector<std::string> names) {
  TableReport report{.points = std::ssize(answers.errors),
                     .solved_points = std::ranges::count(answers.solved, 1),
                     .failed_samples = answers.failed_samples};
  for (const double error : answers.errors) report.largest_error = std::fmax(report.largest_error, error);
  for (std::string& name : names) report.outputs.push_back({std::move(name), std::nan(""), std::nan("")});
  for (std::size_t k = 0; k < answers.outputs.size(); ++k) {
    TableReport::OutputRange& range = report.outputs[k % names.size()];
    range.least = std::fmin(range.least, answers.outputs[k]);
    range.largest = std::fmax(range.largest, answers.outputs[k]);
  }
  return report;
}

}  // namespace

struct ParametricModel::State {
  detail::Problem problem;
  detail::Answerer answerer{problem};
  double trained_tolerance = 0;
  Ranks* ranks = &Ranks::alone();

  /// Refuses settings that no reduced model can have, and settles the element.
  void prepare_to_train() {
    Settings& settings = problem.base.settings;
    if (settings.formulation.value_or(Formulation::reduced) != Formulation::reduced) {
      refuse("{} has [parameters], so its formulation is reduced, and not {}", problem.base.name,
             name_of(*settings.formulation));
    }
    if (problem.parameters.empty()) refuse("{} has no [parameters], so there is nothing to train", problem.base.name);
    if (settings.tolerance >= 1) refuse("a reduced model needs a tolerance under 1 to be trained to");
    settings.element = detail::element_rule(detail::case_within_ranges(problem, problem.centre())).kind;
  }

  void read(const std::filesystem::path& path, const ReadOptions& options) {
    const detail::Hdf5Object root = detail::open_results(path, options);
    if (!root.has_member("model") || !root.member("model").has_member("problem")) {
      refuse("{} holds no reduced model. `fempinn run` writes one for a problem file that has [parameters]",
             path.string());
    }
    const detail::Hdf5Object group = root.member("model");
    Case& base = problem.base;
    base.name = path.string();
    base.mesh = detail::read_results_mesh(root);
    validate(base.mesh, base.name);
    base.settings = detail::read_stored_settings(group.member("settings"));
    trained_tolerance = base.settings.tolerance.value_or(usual_tolerance);
    detail::read_stored_problem(group.member("problem"), problem);
    answerer.adopt(detail::read_reduced_model(problem, group));
    base.sources = root.external_files();
    base.sources.push_back(base.name);
  }

  void write(ResultsFile& file, const Observer& observer) const {
    if (!answerer.model()) refuse("{} has not been trained, so there is no model to write", problem.base.name);
    const Settings& own = problem.base.settings;
    const detail::Hdf5Object& root = file.root({});
    detail::write_stored_settings(root.add_group("model/settings"), {.formulation = Formulation::reduced,
                                                                     .element = own.element,
                                                                     .gauss_order = own.gauss_order,
                                                                     .tolerance = trained_tolerance,
                                                                     .touching = own.touching});
    detail::write_stored_problem(root.add_group("model/problem"), problem);
    answerer.model()->write(root.member("model"));
    file.commit(observer);
  }

  detail::PointRows rows_of(std::span<const double> points) const {
    const std::size_t width = problem.parameters.size();
    if (width == 0 ? !points.empty() : points.size() % width != 0) {
      refuse("{} has {} parameters, so {} values are no whole number of points", problem.base.name, width,
             points.size());
    }
    for (std::size_t k = 0; k < points.size(); ++k) {
      if (!std::isfinite(points[k]))
        refuse("point {}: {} is not finite", k / width + 1, problem.parameters[k % width].name);
    }
    return {points, static_cast<Index>(width)};
  }

  /// Times the model at fresh points, and counts those that it leaves to the solver.
  void try_out(ReductionReport& report, const Observer& observer) {
    constexpr Index count = 256;
    Random random(~problem.base.settings.seed);
    std::vector<double> points;
    for (Index k = 0; k < count; ++k) std::ranges::copy(uniform_point(problem, random), std::back_inserter(points));
    answerer.reduce(rows_of(points).part(0, count / 2), observer);
    const detail::Stopwatch clock;
    const Answers answers = answerer.reduce(rows_of(points), observer);
    report.predict_seconds = clock.seconds() / count;
    if (!report.errors_are_estimates) return;
    for (Index k = 0; k < count; ++k)
      report.error = std::max(report.error, answers.solved[k] == 0 ? answers.errors[k] : 0);
    report.solved_share = static_cast<double>(std::ranges::count(answers.solved, 1)) / count;
    if (report.solved_share <= 0.02) return;
    observer.warn(fmt::format("with {}, about {:.0f}% of the points miss the tolerance, and will go to the solver",
                              detail::counted(report.modes, "mode"), 100 * report.solved_share));
  }
};

ParametricFile kind_of_parametric_file(const std::filesystem::path& path, const ReadOptions& options) {
  if (extension_of(path) == ".toml") {
    const detail::ProblemOutline outline = detail::outline_of_problem(path);
    if (outline.has_parameters) return ParametricFile::parameters;
    return outline.has_outputs ? ParametricFile::outputs_alone : ParametricFile::none;
  }
  try {
    const detail::Hdf5Object root = detail::Hdf5Object::open(path, options);
    if (root.has_member("model") && root.member("model").has_member("problem")) return ParametricFile::trained;
  } catch (const Error&) {
    return ParametricFile::none;  // Whoever reads it as something else will say what is wrong.
  }
  return ParametricFile::none;
}

ParametricModel::ParametricModel(const std::filesystem::path& path, const ReadOptions& options)
    : state_(std::make_unique<State>()) {
  const detail::DefaultFloatEnvironment environment;
  if (extension_of(path) == ".toml") {
    state_->problem = detail::read_parametric_problem(path);
  } else {
    state_->read(path, options);
  }
}

ParametricModel::ParametricModel(ProblemText problem) : state_(std::make_unique<State>()) {
  const detail::DefaultFloatEnvironment environment;
  state_->problem = detail::parse_parametric_problem(std::move(problem));
}

ParametricModel::ParametricModel(ParametricModel&&) noexcept = default;
ParametricModel& ParametricModel::operator=(ParametricModel&&) noexcept = default;
ParametricModel::~ParametricModel() = default;

std::span<const Parameter> ParametricModel::parameters() const { return state_->problem.parameters; }
const Mesh& ParametricModel::mesh() const { return state_->problem.base.mesh; }
const Settings& ParametricModel::settings() const { return state_->problem.base.settings; }
bool ParametricModel::errors_are_estimates() const { return state_->answerer.errors_are_estimates(); }
const std::vector<std::string>& ParametricModel::notes() const { return state_->problem.base.notes; }

std::vector<std::string> ParametricModel::output_names() const {
  std::vector<std::string> names(state_->problem.outputs.size());
  std::ranges::transform(state_->problem.outputs, names.begin(), &detail::OutputRule::name);
  return names;
}

void ParametricModel::set(std::string_view name, std::string_view value) {
  Settings& settings = state_->problem.base.settings;
  Settings changed = settings;
  changed.set(name, value);
  const auto elements_of = [](const Settings& own) {
    return std::tuple(own.element, own.gauss_order.value_or(2), own.touching);
  };
  if (state_->answerer.model() && elements_of(changed) != elements_of(settings)) {
    refuse("{} {} contradicts the model in {}, which was trained with another", name, value, state_->problem.base.name);
  }
  settings = std::move(changed);
}

void ParametricModel::share_among(Ranks& ranks) { state_->ranks = &ranks; }

PlanReport ParametricModel::plan(const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  state_->prepare_to_train();
  return detail::plan_reduced_model(state_->problem, observer);
}

ReductionReport ParametricModel::train(const std::filesystem::path& output, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  detail::Problem& problem = state_->problem;
  Settings& settings = problem.base.settings;
  Ranks& ranks = *state_->ranks;
  state_->prepare_to_train();
  ReductionReport report{.tolerance = settings.tolerance.value_or(usual_tolerance)};
  std::optional<ResultsFile> file;
  detail::SolveJournal journal;
  if (!output.empty() && ranks.leads()) {
    detail::check_distinct(output, problem.base.sources);
    file.emplace(output, mesh(), settings.compress);
    journal = {output, problem, observer};
  }
  std::unique_ptr<detail::ReducedModel> model;
  try {
    model = detail::train_reduced_model(problem, {observer, report.tolerance, journal, ranks}, report);
  } catch (const Error& error) {
    // A problem that is refused has to change, and its solves are then of no use.
    if (error.failure() == Failure::input) journal.remove();
    throw;
  }
  if (!model) return report;
  state_->answerer.adopt(std::move(model));
  report.errors_are_estimates = errors_are_estimates();
  settings.tolerance = state_->trained_tolerance = report.tolerance;

  state_->try_out(report, observer);
  const double gain = (1 - report.solved_share) * report.solve_seconds - report.predict_seconds;
  if (gain > 0) report.break_even_samples = std::ceil(report.training_seconds / gain);
  if (file) state_->write(*file, observer);
  journal.remove();
  return report;
}

void ParametricModel::write(const std::filesystem::path& output, const Observer& observer) const {
  ResultsFile file(output, mesh(), state_->problem.base.settings.compress);
  state_->write(file, observer);
}

Answers ParametricModel::predict(std::span<const double> points, const Observer& observer,
                                 const std::filesystem::path& fields) {
  const detail::DefaultFloatEnvironment environment;
  const detail::PointRows rows = state_->rows_of(points);
  if (fields.empty()) return state_->answerer.answer(rows, observer);
  detail::check_distinct(fields, state_->problem.base.sources);
  const detail::Problem& problem = state_->problem;
  ResultsFile file(fields, problem.has_one_body() ? detail::shaped_mesh(problem, problem.centre()) : mesh(),
                   problem.base.settings.compress);
  Answers answers = state_->answerer.answer(rows, observer, &file);
  if (answers.failed_samples.size() < answers.errors.size()) file.commit(observer);
  return answers;
}

double ParametricModel::predict_point(std::span<const double> point, std::span<double> outputs) {
  const detail::DefaultFloatEnvironment environment;
  const detail::Problem& problem = state_->problem;
  if (point.size() != problem.parameters.size() || outputs.size() != problem.outputs.size()) {
    refuse("{} has {} parameters and {} outputs, not {} and {}", problem.base.name, problem.parameters.size(),
           problem.outputs.size(), point.size(), outputs.size());
  }
  if (const std::optional<double> bound = state_->answerer.reduce(point, outputs)) return *bound;
  const Answers answers = predict(point);
  if (!answers.failed_samples.empty()) detail::fail(Failure::computation, "{}", answers.failed_samples[0].cause);
  std::ranges::copy(answers.outputs, outputs.begin());
  return answers.errors[0];
}

std::vector<double> ParametricModel::derivatives(std::span<const double> points, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  std::vector<Index> all(parameters().size());
  std::iota(all.begin(), all.end(), 0);
  return state_->answerer.derivatives(state_->rows_of(points), all, observer);
}

TableReport ParametricModel::predict_table(const std::filesystem::path& points, const std::filesystem::path& output,
                                           const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  const detail::Stopwatch clock;
  const detail::Problem& problem = state_->problem;
  if (points.empty() && !parameters().empty())
    refuse("{} has [parameters], so it needs a table of --points", problem.base.name);
  if (!points.empty() && parameters().empty())
    refuse("{} has no [parameters], so it takes no table of points", problem.base.name);
  const std::string extension = extension_of(output), input = points.string();
  const bool is_table = extension == ".csv" || extension == ".txt";
  if (!is_table && extension != ".h5" && extension != ".hdf5") {
    refuse("{} must end in .csv, for the outputs, or in .h5, for the fields too", output.string());
  }
  detail::check_distinct(output, problem.base.sources);
  if (!points.empty()) detail::check_distinct(output, {&input, 1});
  const std::vector<double> values = points.empty() ? std::vector<double>() : detail::read_points(problem, points);

  Ranks& ranks = *state_->ranks;
  const bool is_shared = is_table && !points.empty();  // Rank 0 alone writes fields.
  if (!ranks.leads()) {
    if (is_shared) detail::answer_among_ranks(state_->answerer, state_->rows_of(values), ranks, observer);
    return {};
  }
  Answers answers;
  if (is_table) {
    const auto write = [&](std::ostream& stream) {
      answers = is_shared ? detail::answer_among_ranks(state_->answerer, state_->rows_of(values), ranks, observer)
                          : predict(values, observer);
      if (answers.failed_samples.size() == answers.errors.size()) {
        detail::fail(Failure::computation, "{}", answers.failed_samples[0].cause);
      }
      detail::write_answers(stream, problem, state_->rows_of(values), answers, errors_are_estimates());
    };
    detail::write_staged(output, write, observer);
  } else {
    answers = predict(values, observer, output);
  }
  TableReport report = report_of(answers, output_names());
  report.errors_are_estimates = errors_are_estimates();
  report.seconds = clock.seconds();
  return report;
}

Calibration ParametricModel::calibrate(const std::filesystem::path& measured, const Observer& observer) {
  const detail::DefaultFloatEnvironment environment;
  return detail::calibrate(state_->answerer, measured, observer);
}

}  // namespace fempinn
