#include <cli/parametric_commands.hpp>

#include <cli/commands.hpp>
#include <cli/signals.hpp>

namespace fempinn::cli {
namespace {

bool is_parametric(const Arguments& arguments) {
  const auto kind_of = [&](const std::string& path) { return kind_of_parametric_file(path, arguments.read_options); };
  switch (arguments.command) {
    case Command::plan:
    case Command::run:
      return kind_of(arguments.case_path) == ParametricFile::parameters;
    case Command::solve: {
      const ParametricFile kind = kind_of(arguments.case_path);
      return !arguments.points.empty() || kind == ParametricFile::parameters || kind == ParametricFile::outputs_alone;
    }
    case Command::predict:
      return kind_of(arguments.results_path) == ParametricFile::trained;
    default:
      return arguments.command == Command::calibrate;
  }
}

}  // namespace

std::optional<Summary> execute_parametric(const Arguments& arguments, Console& console, Cluster& cluster) {
  if (!is_parametric(arguments)) return std::nullopt;
  const bool starts_from_results = arguments.command == Command::predict || arguments.command == Command::calibrate;
  const std::string& source = starts_from_results ? arguments.results_path : arguments.case_path;
  if (arguments.command == Command::solve &&
      kind_of_parametric_file(source, arguments.read_options) == ParametricFile::trained) {
    throw Error(Failure::input, source + " is a trained model. Give it to predict, or give solve its problem file");
  }
  if (!arguments.further_cases.empty() || !arguments.start.empty())
    throw Error(Failure::input,
                source + " has parameters, and its reduced model takes no further cases and no --start");
  ParametricModel model(source, arguments.read_options);
  for (const auto& [name, text] : arguments.settings) model.set(name, text);
  if (model.settings().threads == 0 && cluster.threads() > 0) model.set("threads", std::to_string(cluster.threads()));
  model.share_among(cluster);
  console.add_notes(model.notes());
  const Observer observer = watching_signals(console.observer("point"));

  if (arguments.command == Command::calibrate) return Summary{model.calibrate(arguments.case_path, observer)};
  if (arguments.command == Command::plan) return Summary{model.plan(observer)};
  if (arguments.command == Command::run) {
    if (!arguments.log.empty()) console.warn("a reduced model writes no log");
    const std::string output = output_for(arguments, source, "results.h5");
    return Summary{.report = model.train(output, observer), .output = output};
  }
  const bool predicts = arguments.command == Command::predict;
  const std::string& points = predicts ? arguments.case_path : arguments.points;
  const std::string output = points.empty()
                                 ? output_for(arguments, source, "solution.h5")
                                 : output_for(arguments, points, predicts ? "prediction.csv" : "solution.csv");
  const TableReport report = model.predict_table(points, output, observer);
  return Summary{report, CaseSize{model.mesh().node_count(), model.mesh().element_count(), report.points}, output};
}

}  // namespace fempinn::cli
