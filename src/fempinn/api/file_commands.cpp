#include <fempinn/api/file_jobs.hpp>

#include <algorithm>

#include <fempinn/api/checks.hpp>
#include <fempinn/api/commands.hpp>
#include <fempinn/api/device.hpp>
#include <fempinn/api/same_job.hpp>
#include <fempinn/api/touching.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/float_environment.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/cuda/backend.hpp>
#include <fempinn/io/checkpoint/file.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/solve/budget.hpp>
#include <fempinn/solve/results/reports.hpp>
#include <fempinn/solve/results/survey.hpp>
#include <fempinn/train/commands.hpp>
#include <fempinn/train/shared_samples.hpp>

namespace fempinn::detail {
namespace {

/// A command, and the word for what it writes in the default name of its output.
struct CommandNames {
  const char* command;
  const char* kind;
};

/// The results file, which rank 0 alone has. Making it is the first thing that the ranks do together.
class Output final : public ResultSink {
 public:
  Output(const Case& problem, const FileJob& job, CommandNames names, const Model* model = nullptr)
      : path_(output_path(problem, job.options, names.kind)), is_read_back_(job.is_read_back) {
    check_same_job({names.command, problem, path_, job.options.resume, model}, job.ranks);
    if (!job.ranks.leads()) return;
    check_distinct(path_, problem.sources);
    if (path_.stem().extension() == ".checkpoint") {
      refuse("{} has the name of a run's checkpoint; give the output another", path_.string());
    }
    file_.emplace(path_, problem.mesh, problem.settings.compress);
  }

  const std::filesystem::path& path() const { return path_; }
  ResultsFile* file() { return file_ ? &*file_ : nullptr; }

  bool has_samples() const { return has_samples_; }

  void add_sample(const SampleResult& result) override {
    has_samples_ = true;
    if (file_) file_->add_sample(result);
  }
  void add_history(std::span<const HistoryRow> rows) override {
    if (file_) file_->add_history(rows);
  }
  void set_model(const Model& model) override {
    if (file_) file_->set_model(model);
  }
  bool will_keep(Index /*samples*/) override { return is_read_back_; }

 private:
  std::filesystem::path path_;
  bool is_read_back_, has_samples_ = false;
  std::optional<ResultsFile> file_;
};

/// How many ranks, with this one, have the GPU that it has.
int ranks_on_my_gpu(Ranks& ranks) {
  std::vector<double> gpus(ranks.count());
  gpus[ranks.rank()] = static_cast<double>(gpu_identity() % (std::uint64_t{1} << 53));  // A double holds it exactly.
  ranks.sum(gpus);
  return static_cast<int>(std::count(gpus.begin(), gpus.end(), gpus[ranks.rank()]));
}

/// Holds the ranks to one kind of device, and divides the free memory of a machine or a GPU among those on it.
void settle_among_ranks(Settings& settings, const Backend& backend, Ranks& ranks) {
  if (ranks.count() == 1) return;
  ranks.wait_for_all();  // Each has opened its device by then.
  const DeviceMemory memory = backend.memory();
  const std::size_t host_share = free_machine_bytes() / ranks.local_count();
  settings.device = memory.is_host ? Device::cpu : Device::cuda;
  if (ranks.any(memory.is_host) && ranks.any(!memory.is_host)) {
    fail(Failure::device, "only some of the {} ranks have a GPU: start one rank for each GPU, or give --device cpu",
         ranks.count());
  }
  const std::size_t device_share = memory.is_host ? host_share : memory.available_bytes / ranks_on_my_gpu(ranks);
  MemoryBudget::take_only({.host_bytes = host_share, .device_bytes = device_share});
}

SolveReport write_samples(Case problem, const FileJob& job, CommandNames names, const Model* model,
                          SampleCommand command) {
  if (job.options.resume) refuse("only a run keeps a checkpoint, so a {} cannot be resumed", names.kind);
  Output output(problem, job, names, model);
  SolveReport report;
  if (job.ranks.count() == 1 || has_stages(problem)) {
    if (!job.ranks.leads()) return report;
    report = command(std::move(problem), output, job.observer);
  } else {
    if (!is_prepared(problem)) prepare(problem);
    if (job.ranks.leads()) validate(problem);  // The sizes of all fields must agree before they are shared out.
    job.ranks.wait_for_all();
    const auto backend = open_backend(problem.settings, job.observer, job.resources);
    settle_among_ranks(problem.settings, *backend, job.ranks);
    report = share_samples(std::move(problem), job.ranks, output, job.observer, command);
  }
  // The steps before a failure are worth keeping.
  if (job.ranks.leads() && !output.has_samples()) require_all_samples(report);
  if (output.file()) output.file()->commit(job.observer);
  report.output = output.path().string();
  return report;
}

}  // namespace

std::filesystem::path output_path(const Case& problem, const FileOptions& options, const char* kind) {
  if (!options.output.empty()) return options.output;
  if (std::find(problem.sources.begin(), problem.sources.end(), problem.name) == problem.sources.end()) {
    refuse("{} was not read from a file, so the output needs a name", problem.name);
  }
  return std::filesystem::path(problem.name).replace_extension(fmt::format("{}.h5", kind));
}

std::vector<std::string> training_sources(const Case& problem) {
  std::vector<std::string> sources = problem.sources;
  if (problem.start) std::ranges::copy(problem.start->sources, std::back_inserter(sources));
  for (const auto& other : problem.further_cases) std::ranges::copy(other->sources, std::back_inserter(sources));
  return sources;
}

RunReport FileJob::run(Case problem) const {
  const DefaultFloatEnvironment environment;
  if (auto prepared = prepared_copy(problem, observer)) problem = std::move(*prepared);
  problem.sources = training_sources(problem);
  Output output(problem, *this, {"run", "results"});
  CheckpointFile checkpoints(output.path(), output.file());
  check_distinct(checkpoints.name(), problem.sources);
  if (ranks.any(ranks.leads() && options.resume && checkpoints.exists())) {
    checkpoints.resume();
    adopt_settings(*checkpoints.resumption(), problem.settings);
    resume_touching(problem);
  }
  if (ranks.leads()) {
    check_for_training(problem, observer);
    stop_if_requested(observer);
    checkpoints.prepare(problem, observer);
  }
  ranks.wait_for_all();

  const bool is_shared = problem.settings.formulation != Formulation::inverse;
  if (!is_shared && !ranks.leads()) return {};
  if (!is_shared && ranks.count() > 1) {
    observer.warn("the inverse formulation fits all samples at once, so rank 0 works alone");
  }
  const RunContext context{&checkpoints, is_shared ? &ranks : &Ranks::alone()};
  const auto backend = open_backend(problem.settings, observer, resources);
  settle_among_ranks(problem.settings, *backend, *context.ranks);
  Survey survey(problem, output);
  RunReport report = detail::run(problem, backend, survey, guard_arena(observer, resources), context);
  if (!ranks.leads()) return report;
  survey.conclude(report, observer);
  check_trained(problem, report, observer);
  checkpoints.finish(observer);
  report.output = output.path().string();
  return report;
}

SolveReport FileJob::solve(Case problem) const {
  return write_samples(
      std::move(problem), *this, {"solve", "solution"}, nullptr,
      [&](const Case& share, ResultSink& results, const Observer& watcher) {
        return despite_failed_samples([&] { return fempinn::solve(share, results, watcher, resources); });
      });
}

SolveReport FileJob::predict(const Model& model, Case problem) const {
  problem.sources.insert(problem.sources.end(), model.sources.begin(), model.sources.end());
  return write_samples(std::move(problem), *this, {"predict", "prediction"}, &model,
                       [&](Case share, ResultSink& results, const Observer& watcher) {
                         return despite_failed_samples(
                             [&] { return fempinn::predict(model, std::move(share), results, watcher, resources); });
                       });
}

}  // namespace fempinn::detail

namespace fempinn {

RunReport run_to_file(Case problem, const FileOptions& options, const Observer& observer, const Resources& resources) {
  return detail::require_all_samples(detail::FileJob{options, observer, resources}.run(std::move(problem)));
}

SolveReport solve_to_file(Case problem, const FileOptions& options, const Observer& observer,
                          const Resources& resources) {
  return detail::require_all_samples(detail::FileJob{options, observer, resources}.solve(std::move(problem)));
}

SolveReport predict_to_file(const Model& model, Case problem, const FileOptions& options, const Observer& observer,
                            const Resources& resources) {
  return detail::require_all_samples(detail::FileJob{options, observer, resources}.predict(model, std::move(problem)));
}

}  // namespace fempinn
