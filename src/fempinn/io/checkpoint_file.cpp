#include <fempinn/io/checkpoint_file.hpp>

#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/io/stored_history.hpp>

namespace fempinn::detail {
namespace {

std::filesystem::path with_infix(std::filesystem::path path, const std::string& infix) {
  return path.replace_extension("." + infix + path.extension().string());
}

}  // namespace

std::filesystem::path checkpoint_path(const std::filesystem::path& output) { return with_infix(output, "checkpoint"); }

CheckpointFile::CheckpointFile(const std::filesystem::path& output, ResultsFile* results)
    : output_(output), path_(checkpoint_path(output)), results_(results) {}

bool CheckpointFile::exists() const {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path_, unknown);
}

void CheckpointFile::resume() {
  seal_ = read_seal(path_);
  resumed_ = Hdf5Object::open(path_);
  resumption_ = read_run(*resumed_);
  resumption_->has_diverged = seal_->run == Seal::Run::diverged;
}

void CheckpointFile::prepare(const Case& problem, const Observer& observer) {
  fingerprint_ = fingerprint_of(problem);
  if (resumed_) check_fingerprint(*resumed_, fingerprint_, problem.name);
  const StagedFile trial(path_);
  if (!resumed_ && exists()) plan_refuge(observer);
}

void CheckpointFile::plan_refuge(const Observer& observer) {
  std::string what = "is damaged, or is not a checkpoint";
  try {
    const Seal seal = read_seal(path_);
    if (seal.run == Seal::Run::finished) return;
    what = fmt::format("holds {} steps of an unfinished run, which --resume would go on with", seal.steps);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whatever it is, it is kept.
  }
  for (int number = 1; refuge_.empty() || std::filesystem::exists(refuge_); ++number) {
    refuge_ = with_infix(path_, std::to_string(number));
  }
  observer.warn(fmt::format("{} {}. This run starts afresh, and renames it {} before it saves its own", name(), what,
                            refuge_.string()));
}

void CheckpointFile::load(State state) {
  const Hdf5Object root = std::exchange(resumed_, std::nullopt).value();
  read_state(root, state);
  if (results_) read_history(root, [&](std::span<const HistoryRow> rows) { results_->add_history(rows); });
}

Seal CheckpointFile::write(const std::filesystem::path& file, const Milestone& milestone, State state) const {
  {
    const Hdf5Object root = Hdf5Object::create(file, name(), seal_bytes);
    write_run(root, record_, milestone);
    write_fingerprint(root, fingerprint_);
    write_state(root, state);
    root.add_copy(results_->root(), "history");
    root.flush();
  }
  const Seal seal{.steps = milestone.steps, .body = digest_of(file, seal_bytes)};
  write_seal(file, seal, name());
  release_free_heap();  // HDF5 took a megabyte for the file.
  return seal;
}

void CheckpointFile::rehearse(State state) {
  results_->add_history({});
  write(StagedFile(path_).path(), {}, state);
}

void CheckpointFile::save(const Milestone& milestone, State state) {
  StagedFile staged(path_);
  const Seal seal = write(staged.path(), milestone, state);
  if (const std::filesystem::path refuge = std::exchange(refuge_, {}); !refuge.empty() && exists()) {
    std::error_code error;
    std::filesystem::rename(path_, refuge, error);
    if (error) fail(Failure::computation, "{} cannot be renamed {}: {}", name(), refuge.string(), error.message());
  }
  staged.commit();
  seal_ = seal;
}

void CheckpointFile::note_divergence() {
  seal_.value().run = Seal::Run::diverged;
  write_seal(path_, *seal_, name());
}

void CheckpointFile::finish() {
  if (seal_ && seal_->run == Seal::Run::finished && seal_->results == digest_of(output_)) return;
  results_->commit();
  if (!seal_) return;
  seal_->run = Seal::Run::finished;
  seal_->results = digest_of(output_);
  write_seal(path_, *seal_, name());
}

}  // namespace fempinn::detail
