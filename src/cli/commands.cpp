#include <cli/commands.hpp>

#include <filesystem>
#include <ostream>

#include <cli/parametric_commands.hpp>
#include <cli/refuse.hpp>
#include <cli/signals.hpp>

namespace fempinn::cli {
namespace {

void apply_flags(const Arguments& arguments, Settings& settings) {
  for (const auto& [name, text] : arguments.settings) settings.set(name, text);
}

void warn_of_idle_flags(const Arguments& arguments, Console& console, const char* command) {
  host::warn_of_idle_settings(arguments.settings, command,
                              {.warning = [&](const std::string& line) { console.warn("--" + line); }});
}

Case load_one_case(const std::string& path, const Arguments& arguments, Console& console) {
  Case problem = read_case(path, arguments.read_options);
  apply_flags(arguments, problem.settings);
  if (!problem.settings.device_description.empty()) problem.sources.push_back(problem.settings.device_description);
  console.add_notes(problem.notes);
  return problem;
}

Case load_case(const Arguments& arguments, Console& console) {
  Case problem = load_one_case(arguments.case_path, arguments, console);
  for (const std::string& path : arguments.further_cases)
    problem.further_cases.push_back(std::make_shared<const Case>(load_one_case(path, arguments, console)));
  if (!arguments.start.empty())
    problem.start = std::make_shared<const Model>(read_model(arguments.start, arguments.read_options));
  return problem;
}

CaseSize size_of(const Case& problem) {
  return {problem.mesh.node_count(), problem.mesh.element_count(), problem.samples()};
}

/// Hands the case to `work`, with the job that writes its results.
template <class Work>
Summary with_job(const Arguments& arguments, Console& console, Cluster& cluster, Case problem, const Work& work) {
  if (problem.settings.threads == 0) problem.settings.threads = cluster.threads();
  const Observer observer = watching_signals(console.observer());
  const CaseSize size = size_of(problem);
  const auto report = work(host::Job{{arguments.output, arguments.resume}, observer, cluster}, problem);
  return {report, size, report.output};
}

Summary run_command(const Arguments& arguments, Console& console, Cluster& cluster) {
  Case loaded = load_case(arguments, console);
  if (!arguments.log.empty()) host::check_log(arguments.log, loaded, {arguments.output});
  return with_job(arguments, console, cluster, std::move(loaded),
                  [](const host::Job& job, Case& problem) { return job.run(std::move(problem)); });
}

Summary plan_command(const Arguments& arguments, Console& console) {
  const Case problem = load_case(arguments, console);
  const Observer observer = console.observer();
  return {plan(problem, {.warning = observer.warning, .note = observer.note}), size_of(problem)};
}

Summary solve_command(const Arguments& arguments, Console& console, Cluster& cluster) {
  warn_of_idle_flags(arguments, console, "solve");
  return with_job(arguments, console, cluster, load_case(arguments, console),
                  [](const host::Job& job, Case& problem) { return job.solve(std::move(problem)); });
}

Summary predict_command(const Arguments& arguments, Console& console, Cluster& cluster) {
  warn_of_idle_flags(arguments, console, "predict");
  Model model = read_model(arguments.results_path, arguments.read_options);
  Case loaded = load_case(arguments, console);
  host::choose_for_prediction(arguments.settings, model, arguments.results_path, loaded);
  return with_job(arguments, console, cluster, std::move(loaded),
                  [&](const host::Job& job, Case& problem) { return job.predict(model, std::move(problem)); });
}

Summary homogenize_command(const Arguments& arguments, Console& console, Cluster& cluster) {
  PeriodicCell cell(arguments.case_path, arguments.read_options);
  apply_flags(arguments, cell.settings());
  if (cell.settings().threads == 0) cell.settings().threads = cluster.threads();
  if (arguments.command == Command::plan) return {cell.plan()};
  if (!arguments.points.empty()) {
    const std::string output = output_for(arguments, arguments.points, "stresses.csv");
    if (!cell.settings().fields.empty()) refuse("a path of --strains gives a table of stresses, and no --fields");
    if (output.ends_with(".h5")) refuse("{}: a path of --strains gives a table, so name a .csv", output);
    const Observer observer = watching_signals(console.observer("step"));
    return {.report = PathFollowed{cluster.leads()
                                       ? CellMaterial(cell, observer).follow_table(arguments.points, output, observer)
                                       : 0},
            .output = output};
  }
  const std::string output = output_for(arguments, arguments.case_path, "homogenized.h5");
  return {.report = cell.homogenize(output, watching_signals(console.observer()), cluster), .output = output};
}

Summary write_case_summary(const Arguments& arguments, Console& console, const Case& problem) {
  host::check_output(arguments.output, problem.sources);
  write_case(problem, arguments.output, console.observer());
  CaseWritten written{};
  if (problem.young) written.element = host::element_of(problem);
  written.total_load = host::total_load(problem);
  return {written, size_of(problem), arguments.output};
}

Summary example_command(const Arguments& arguments, Console& console) {
  if (arguments.example.empty()) return {list_examples()};
  Settings flags;
  apply_flags(arguments, flags);
  ExampleOptions options = arguments.example_options;
  options.seed = flags.seed;
  Case problem = example_case(arguments.example, options);
  if (arguments.output.empty())
    refuse("a file is needed for the case, as in: fempinn example {} case.h5", arguments.example);
  apply_flags(arguments, problem.settings);
  return write_case_summary(arguments, console, problem);
}

Summary export_command(const Arguments& arguments, Console& console) {
  const std::string& output = arguments.output;
  host::check_output(output, {&arguments.results_path, 1});
  const std::string extension = host::canonical_name(std::filesystem::path(output).extension().string());
  if (extension == ".vtu" || extension == ".vti") {
    (extension == ".vtu" ? export_vtu : export_vti)(arguments.results_path, output, arguments.sample.value_or(0),
                                                    arguments.read_options, console.observer());
    return {.report = FieldsExported{1}, .output = output};
  }
  if (extension != ".pvd") refuse("{} must end in .vtu or .vti, for one sample, or in .pvd, for all", output);
  if (arguments.sample) refuse("--sample picks one sample for a .vtu file, but {} would hold them all", output);
  return {.report =
              FieldsExported{export_series(arguments.results_path, output, arguments.read_options, console.observer())},
          .output = output};
}

Summary selftest_command(const Arguments& arguments, Console& console) {
  Settings settings;
  apply_flags(arguments, settings);
  return {selftest(settings, console.observer("check"))};
}

Summary describe_device_command(const Arguments& arguments, Console& console) {
  const DeviceDescribed device{describe_device()};
  if (!arguments.output.empty()) {
    host::write_file(
        arguments.output, [&](std::ostream& stream) { stream << device.json << '\n'; }, console.observer());
  }
  return {.report = device, .output = arguments.output};
}

}  // namespace

Summary execute(const Arguments& arguments, Console& console, Cluster& cluster) {
  if (std::optional<Summary> summary = execute_parametric(arguments, console, cluster)) return std::move(*summary);
  switch (arguments.command) {
    case Command::run:
      return run_command(arguments, console, cluster);
    case Command::plan:
      return is_bare_image(arguments.case_path) ? homogenize_command(arguments, console, cluster)
                                                : plan_command(arguments, console);
    case Command::homogenize:
      return homogenize_command(arguments, console, cluster);
    case Command::solve:
      return solve_command(arguments, console, cluster);
    case Command::predict:
      return predict_command(arguments, console, cluster);
    case Command::import_case:
      return write_case_summary(arguments, console, load_case(arguments, console));
    case Command::export_fields:
      return export_command(arguments, console);
    case Command::example:
      return example_command(arguments, console);
    case Command::selftest:
      return selftest_command(arguments, console);
    case Command::calibrate:
    case Command::describe_device:
      break;
  }
  return describe_device_command(arguments, console);
}

}  // namespace fempinn::cli
