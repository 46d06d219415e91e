#include <cli/commands.hpp>

#include <algorithm>
#include <filesystem>
#include <ostream>

#include <cli/outputs.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/staged_file.hpp>

namespace fempinn::cli {
namespace {

using detail::refuse;

void apply_flags(const Arguments& arguments, Settings& settings) {
  for (const SettingFlag& flag : arguments.settings) settings.set(flag.setting.name, flag.value);
}

void warn_of_idle_flags(const Arguments& arguments, Console& console, const char* command,
                        std::initializer_list<SettingGroup> idle) {
  for (const SettingFlag& flag : arguments.settings) {
    const bool is_idle = std::find(idle.begin(), idle.end(), flag.setting.group) != idle.end();
    if (is_idle && flag.setting.name != "seed")
      console.warn(fmt::format("{} has no effect on {}", flag.flag(), command));
  }
}

Case load_case(const Arguments& arguments, Console& console) {
  Case problem = read_case(arguments.case_path);
  apply_flags(arguments, problem.settings);
  if (!arguments.results_path.empty()) problem.sources.push_back(arguments.results_path);
  if (!problem.settings.device_description.empty()) problem.sources.push_back(problem.settings.device_description);
  console.add_notes(problem.notes);
  return problem;
}

CaseSize size_of(const Case& problem) {
  return {problem.mesh.node_count(), problem.mesh.element_count(), problem.samples()};
}

std::string claim_output(const std::string& output, std::span<const std::string> inputs) {
  check_distinct(output, inputs);
  discard_on_signal(output);
  return output;
}

/// Runs `work` on a results file, which takes the output's place only if it returns.
template <class Work>
Summary with_results(const Arguments& arguments, const Case& problem, const char* kind, const Work& work) {
  const std::string name = arguments.output.empty() ? default_output(arguments.case_path, kind) : arguments.output;
  Summary summary{.size = size_of(problem), .output = claim_output(name, problem.sources)};
  if (!arguments.log.empty()) {
    check_distinct(arguments.log, problem.sources);
    check_distinct(arguments.log, {&name, 1}, "the results file");
  }
  ResultsFile results(name, problem.mesh);
  summary.report = work(results);
  results.commit();
  return summary;
}

Summary run_command(const Arguments& arguments, Console& console) {
  const Case problem = load_case(arguments, console);
  return with_results(arguments, problem, "results",
                      [&](ResultSink& results) { return run(problem, results, console.observer()); });
}

Summary plan_command(const Arguments& arguments, Console& console) {
  const Case problem = load_case(arguments, console);
  return {plan(problem, {.warning = console.observer().warning}), size_of(problem)};
}

Summary solve_command(const Arguments& arguments, Console& console) {
  warn_of_idle_flags(arguments, console, "solve", {SettingGroup::network, SettingGroup::training});
  const Case problem = load_case(arguments, console);
  return with_results(arguments, problem, "solution",
                      [&](ResultSink& results) { return solve(problem, results, console.observer()); });
}

void check_flags_against(const Model& model, const Arguments& arguments) {
  for (const SettingFlag& flag : arguments.settings) {
    if (flag.setting.group != SettingGroup::network && flag.setting.group != SettingGroup::element) continue;
    Settings asked = model.settings;
    asked.set(flag.setting.name, flag.value);
    const auto trained = model.settings.chosen();
    if (asked.chosen() == trained) continue;
    const auto own =
        std::find_if(trained.begin(), trained.end(), [&](const auto& pair) { return pair.first == flag.setting.name; });
    refuse("{} {} contradicts the model in {}, which was trained with {}", flag.flag(), flag.value,
           arguments.results_path, own == trained.end() ? "no such setting" : own->first + " " + own->second);
  }
}

Summary predict_command(const Arguments& arguments, Console& console) {
  warn_of_idle_flags(arguments, console, "predict", {SettingGroup::training});
  Model model = read_model(arguments.results_path);
  check_flags_against(model, arguments);
  Case problem = load_case(arguments, console);
  problem.settings.precision = model.settings.precision;
  apply_flags(arguments, problem.settings);
  model.settings.precision = problem.settings.precision;
  return with_results(arguments, problem, "prediction", [&](ResultSink& results) {
    return predict(model, std::move(problem), results, console.observer());
  });
}

Summary write_case_summary(const Arguments& arguments, const Case& problem) {
  write_case(problem, claim_output(arguments.output, problem.sources));
  CaseWritten written{};
  if (problem.young) written.element = problem.settings.element.value_or(ElementKind::full);
  std::vector<double> forces(problem.forces.size());
  if (problem.forces) problem.forces.read(0, forces);
  for (std::size_t i = 0; i < forces.size(); ++i) written.total_load[i % 3] += forces[i];
  return {written, size_of(problem), arguments.output};
}

Summary example_command(const Arguments& arguments) {
  if (arguments.example.empty()) return {list_examples()};
  Settings flags;
  apply_flags(arguments, flags);
  ExampleOptions options = arguments.example_options;
  options.seed = flags.seed;
  Case problem = example_case(arguments.example, options);
  if (arguments.output.empty())
    refuse("a file is needed for the case, as in: fempinn example {} case.h5", arguments.example);
  apply_flags(arguments, problem.settings);
  return write_case_summary(arguments, problem);
}

Summary export_command(const Arguments& arguments) {
  const std::string output = claim_output(arguments.output, {&arguments.results_path, 1});
  const std::string extension = detail::canonical_name(std::filesystem::path(output).extension().string());
  if (extension == ".vtu") {
    export_vtu(arguments.results_path, output, arguments.sample.value_or(0));
    return {.report = FieldsExported{1}, .output = output};
  }
  if (extension != ".pvd") refuse("{} must end in .vtu, for one sample, or in .pvd, for all", output);
  if (arguments.sample) refuse("--sample picks one sample for a .vtu file, but {} would hold them all", output);
  return {.report = FieldsExported{export_series(arguments.results_path, output)}, .output = output};
}

Summary selftest_command(const Arguments& arguments, Console& console) {
  Settings settings;
  apply_flags(arguments, settings);
  return {selftest(settings, console.observer("check"))};
}

Summary describe_device_command(const Arguments& arguments) {
  const DeviceDescribed device{describe_device()};
  if (!arguments.output.empty()) {
    detail::write_staged(arguments.output, [&](std::ostream& stream) { stream << device.json << '\n'; });
  }
  return {.report = device, .output = arguments.output};
}

}  // namespace

Summary execute(const Arguments& arguments, Console& console) {
  switch (arguments.command) {
    case Command::run:
      return run_command(arguments, console);
    case Command::plan:
      return plan_command(arguments, console);
    case Command::solve:
      return solve_command(arguments, console);
    case Command::predict:
      return predict_command(arguments, console);
    case Command::import_case:
      return write_case_summary(arguments, load_case(arguments, console));
    case Command::export_fields:
      return export_command(arguments);
    case Command::example:
      return example_command(arguments);
    case Command::selftest:
      return selftest_command(arguments, console);
    case Command::describe_device:
      break;
  }
  return describe_device_command(arguments);
}

}  // namespace fempinn::cli
