#include <cli/arguments.hpp>

#include <algorithm>
#include <array>

#include <CLI/CLI.hpp>

#include <cli/refuse.hpp>

namespace fempinn::cli {
namespace {

constexpr const char* case_help = "An HDF5 case, a deck (.inp) or a problem file (.toml)";

std::string as_flag(std::string_view name) {
  std::string flag = host::canonical_name(name);
  std::replace(flag.begin(), flag.end(), '_', '-');
  return flag;
}

/// CLI11 would read 0010 as octal.
std::string without_leading_zeros(const std::string& number) {
  return number.substr(std::min(number.find_first_not_of('0'), number.empty() ? 0 : number.size() - 1));
}

class Grammar {
 public:
  explicit Grammar(Arguments& arguments) : arguments_(arguments) {
    using enum SettingGroup;
    app_.option_defaults()->take_last();
    app_.require_subcommand(1);
    app_.set_version_flag("--version", std::string("fempinn ") + version());
    app_.footer(
        "Exit status: 0 done, 1 failed, 2 bad input, 3 does not fit in memory, 4 no such device, 129, 130 or 143 "
        "stopped.");
    add_reporting(app_);

    CLI::App& run = add(Command::run, "run", "Train a model, and write it with the fields of the held-out samples");
    add_file(run, "CASE", arguments.case_path, case_help);
    add_shared_training(run);
    add_output(run, "results");
    run.add_option("--log", arguments.log, "Write a line of JSON for each step")->type_name("FILE");
    run.add_flag("--resume", arguments.resume, "Go on from the checkpoint beside the output, if there is one");
    add_settings(run, {network, training, element, resources});

    // `plan` takes every option of `run`, so that one word turns a run into its plan.
    CLI::App& plan = add(Command::plan, "plan", "Say what run would need, without allocating it");
    add_file(plan, "CASE", arguments.case_path, case_help);
    add_shared_training(plan);
    plan.add_option("-o,--output", arguments.output)->group("");
    plan.add_option("--log", arguments.log)->group("");
    plan.add_flag("--resume", arguments.resume)->group("");
    add_settings(plan, {network, training, element, resources});

    CLI::App& solve = add(Command::solve, "solve", "Solve every sample by ordinary finite elements");
    add_file(solve, "CASE", arguments.case_path, case_help);
    add_output(solve, "solution");
    solve.add_option("--points", arguments.points, "A table (.csv) of values for the problem's parameters")
        ->type_name("FILE");
    add_settings(solve, {element, solving, resources});

    CLI::App& predict = add(Command::predict, "predict", "Apply a trained model to every sample");
    add_file(predict, "RESULTS", arguments.results_path, "What run wrote");
    add_file(predict, "CASE", arguments.case_path, "A case, or for a reduced model a table (.csv) of points");
    add_output(predict, "prediction");
    add_settings(predict, {solving, resources});

    CLI::App& calibrate = add(Command::calibrate, "calibrate", "Fit a problem's parameters to measured outputs");
    add_file(calibrate, "RESULTS", arguments.results_path, "A reduced model that run wrote, or a problem file");
    add_file(calibrate, "MEASURED", arguments.case_path, "A table (.csv) with a row for each experiment");
    add_settings(calibrate, {solving, resources});

    CLI::App& homogenize =
        add(Command::homogenize, "homogenize", "Find the effective stiffness or conductivity of a periodic cell");
    add_file(homogenize, "PROBLEM", arguments.case_path, "A problem file with an image or a mesh, a deck or a case");
    add_output(homogenize, "homogenized");
    homogenize
        .add_option("--strains", arguments.points,
                    "A table with a mean strain for each step; path.csv gives path.stresses.csv")
        ->type_name("FILE");
    add_settings(homogenize, {solving, resources});
    homogenize.get_option("--tolerance")->description("The largest relative gap between the two bounds. Default: 1e-4");
    homogenize.get_option("--fields")->description("The local fields to write. Default: none");

    CLI::App& import = add(Command::import_case, "import", "Write an HDF5 case from a deck or a problem file");
    add_file(import, "SOURCE", arguments.case_path, case_help);
    add_file(import, "CASE", arguments.output, "The case to write, with any settings given here");
    add_settings(import, {network, training, element, solving, resources});

    CLI::App& fields = add(Command::export_fields, "export", "Write fields for ParaView");
    add_file(fields, "RESULTS", arguments.results_path, "What run, solve or predict wrote");
    add_file(fields, "FILE", arguments.output,
             "A .vtu or, for voxels, a .vti for one sample, or a .pvd for all as a series");
    fields.add_option("--sample", arguments.sample, "Which of the written samples, from 0 (default)")
        ->type_name("K")
        ->transform(without_leading_zeros);

    for (CLI::App* reader : {&run, &plan, &solve, &predict, &calibrate, &homogenize, &import, &fields}) {
      reader->add_flag("--allow-external-files", arguments.read_options.allow_external_files,
                       "Let an HDF5 input take data from other files");
    }

    add_example(add(Command::example, "example", "Write a ready case, or with no name list them"));
    add_settings(add(Command::selftest, "selftest", "Check every operation and its gradient on a device"), {resources});
    add(Command::describe_device, "describe-device", "Describe this machine's GPU, to plan for it elsewhere")
        .add_option("FILE", arguments.output, "Default: standard output")
        ->type_name("");
  }

  bool parse(std::vector<std::string> words) {
    if (words.empty()) refuse("a command is needed\n\n{}", app_.help());
    check_spelling(words);
    std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
    try {
      app_.parse(words);
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return false;
    } catch (const CLI::ParseError& error) {
      const std::vector<CLI::App*> chosen = app_.get_subcommands();
      refuse("{} (see fempinn {}--help)", error.what(), chosen.empty() ? "" : chosen[0]->get_name() + " ");
    }
    if (arguments_.command == Command::example) complete_example(*app_.get_subcommand("example"));
    return true;
  }

 private:
  /// Fills in the options that were not given. Each example has its own defaults.
  void complete_example(const CLI::App& app) {
    const ExampleOptions usual = usual_example_options(arguments_.example);
    ExampleOptions& options = arguments_.example_options;
    if (app.count("--cells") == 0) options.cells = usual.cells;
    if (app.count("--samples") == 0) options.samples = usual.samples;
    if (app.count("--contrast") == 0) options.contrast = usual.contrast;
  }

  CLI::App& add(Command command, const char* name, const char* help) {
    CLI::App& app = *app_.add_subcommand(name, help);
    app.callback([this, command] { arguments_.command = command; });
    add_reporting(app);
    return app;
  }

  void add_reporting(CLI::App& app) {
    app.add_flag("--json", arguments_.json, "Print the summary as one JSON object");
    app.add_flag("-q,--quiet", arguments_.quiet, "Print no progress");
    app.add_flag("--no-mpi", arguments_.no_mpi, "Under mpirun or srun, let this rank do a job of its own");
  }

  static void add_file(CLI::App& app, const char* name, std::string& path, const char* help) {
    app.add_option(name, path, help)->required()->type_name("");
  }

  void add_shared_training(CLI::App& app) {
    app.add_option("MORE", arguments_.further_cases, "Further cases, on any meshes, to train the same network on")
        ->take_all()
        ->type_name("");
    app.add_option("--start", arguments_.start, "A model, of any mesh, whose weights training starts from")
        ->type_name("FILE");
  }

  void add_output(CLI::App& app, const char* kind) {
    app.add_option("-o,--output", arguments_.output, fmt::format("Default: for case.h5, case.{}.h5", kind))
        ->type_name("FILE");
  }

  /// Every setting is a flag of every command, but the help shows only the groups that matter to it.
  void add_settings(CLI::App& app, std::initializer_list<SettingGroup> shown) {
    constexpr std::array headings{"Network", "Training", "Elements", "Accuracy", "Resources"};
    for (const SettingDescription& setting : describe_settings()) {
      const auto take = [this, setting](const std::string& value) {
        Settings().set(setting.name, value);  // A bad value is refused before any file is read.
        arguments_.settings.emplace_back(as_flag(setting.name), value);
      };
      const bool matters = std::find(shown.begin(), shown.end(), setting.group) != shown.end();
      app.add_option_function<std::string>("--" + as_flag(setting.name), take, setting.help)
          ->type_name(setting.values)
          ->group(matters ? headings[static_cast<std::size_t>(setting.group)] : "");
    }
  }

  void add_example(CLI::App& app) {
    using enum SettingGroup;
    ExampleOptions& options = arguments_.example_options;
    app.add_option("NAME", arguments_.example)->type_name("");
    app.add_option("CASE", arguments_.output, "The case to write, with any settings given here")->type_name("");
    app.add_option("--cells", options.cells, "Along x, y and z. Default: 24 8 8, and 12 12 12 for inclusion")
        ->type_name("NX NY NZ")
        ->transform(without_leading_zeros);
    app.add_option("--samples", options.samples, "Default: 528, and 3 for inclusion")
        ->type_name("N")
        ->transform(without_leading_zeros);
    app.add_option("--contrast", options.contrast,
                   "The stiffest over the softest modulus. Default: 10, and 5 for inclusion")
        ->type_name("X");
    add_settings(app, {network, training, element, solving, resources});
  }

  /// Brings the command and the flags to the form that CLI11 knows, and suggests the nearest for one that is unknown.
  void check_spelling(std::vector<std::string>& words) {
    const CLI::App* scope = &app_;
    for (std::string& word : words) {
      if (word == "--") return;
      if (word.starts_with("--")) {
        const std::size_t length = std::min(word.find('='), word.size());
        const std::string flag = as_flag(word.substr(0, length));
        check_flag(*scope, flag);
        word.replace(0, length, flag);
      } else if (scope == &app_ && !word.starts_with('-')) {
        scope = &find_command(word);
        word = scope->get_name();
      }
    }
  }

  const CLI::App& find_command(const std::string& word) const {
    std::vector<std::string> names;
    for (const CLI::App* command : app_.get_subcommands(nullptr)) {
      if (command->get_name() == as_flag(word)) return *command;
      names.push_back(command->get_name());
    }
    refuse("unknown command '{}'; {}", word, host::suggestion(word, names));
  }

  void check_flag(const CLI::App& scope, const std::string& flag) const {
    if (scope.get_option_no_throw(flag)) return;
    if (&scope == &app_) refuse("{} must come after a command that takes it (see fempinn --help)", flag);
    std::vector<std::string> names;
    for (const CLI::Option* option : scope.get_options()) {
      names.insert(names.end(), option->get_lnames().begin(), option->get_lnames().end());
    }
    const std::string nearest = host::nearest_name(flag.substr(2), names);
    if (nearest.empty()) refuse("unknown flag {} (see fempinn {} --help)", flag, scope.get_name());
    refuse("unknown flag {}; did you mean --{}?", flag, nearest);
  }

  Arguments& arguments_;
  CLI::App app_{"Neural networks trained on the finite-element equations of a solid mesh.", "fempinn"};
};

}  // namespace

std::optional<Arguments> parse_arguments(int count, const char* const* words) {
  Arguments arguments;
  if (!Grammar(arguments).parse({words + 1, words + count})) return std::nullopt;
  return arguments;
}

}  // namespace fempinn::cli
