#include <fempinn/io/checkpoint/file.hpp>

#include <utility>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/process_memory.hpp>
#include <fempinn/io/hdf5/stored_history.hpp>
#include <fempinn/io/staged_file.hpp>

namespace fempinn::detail {

CheckpointFile::CheckpointFile(const std::filesystem::path& output, ResultsFile* results)
    : name_(checkpoint_path(output)),
      output_(std::filesystem::absolute(output)),
      path_(checkpoint_path(output_)),
      results_(results) {}

CheckpointFile::~CheckpointFile() {
  std::error_code ignored;
  if (!seal_ && !refuge_.empty() && !exists()) std::filesystem::rename(refuge_, path_, ignored);
}

bool CheckpointFile::exists() const {
  std::error_code unknown;
  return std::filesystem::is_regular_file(path_, unknown);
}

void CheckpointFile::resume() {
  seal_ = read_seal(name_);
  resumed_ = Hdf5Object::open(name_);
  resumption_ = read_run(*resumed_);
  resumption_->has_diverged = seal_->run == Seal::Run::diverged;
}

void CheckpointFile::prepare(const Case& problem, const Observer& observer) {
  fingerprint_ = fingerprint_of(problem);
  if (resumed_) check_fingerprint(*resumed_, fingerprint_, problem.name);
  const StagedFile trial(name_);
  if (!resumed_ && exists()) plan_refuge(observer);
}

void CheckpointFile::plan_refuge(const Observer& observer) {
  for (int number = 1; refuge_.empty() || std::filesystem::exists(refuge_); ++number) {
    refuge_ = numbered_path(path_, number);
  }
  std::string what = "is damaged, or is not a checkpoint";
  try {
    const Seal seal = read_seal(path_);
    earlier_has_finished_ = seal.run == Seal::Run::finished;
    what = fmt::format("holds {} steps of an unfinished run, which --resume would go on with", seal.steps);
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whatever it is, it is kept.
  }
  if (earlier_has_finished_) return;
  observer.warn(fmt::format("{} {}. This run starts afresh, and renames it {} before its first step", name(), what,
                            refuge_.filename().string()));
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
    // Not by H5Ocopy, which crashes when the disk fills.
    StoredHistory history(root);
    read_history(results_->root({}), [&](std::span<const HistoryRow> rows) { history.append(rows); });
    root.flush();
  }
  const Seal seal{
      .steps = milestone.steps, .body = digest_of(file, seal_bytes), .results = seal_ ? seal_->results : FileDigest{}};
  write_seal(file, seal, name());
  release_free_heap();  // HDF5 took a megabyte for the file.
  return seal;
}

void CheckpointFile::start(State state) {
  results_->add_history({});
  write(StagedFile(path_).path(), {}, state);
  if (refuge_.empty()) return;
  std::error_code error;
  std::filesystem::rename(path_, refuge_, error);
  if (error) fail(Failure::computation, "{} cannot be renamed {}: {}", name(), refuge_.string(), error.message());
}

void CheckpointFile::save(const Milestone& milestone, State state) {
  StagedFile staged(path_);
  const Seal seal = write(staged.path(), milestone, state);
  staged.replace();
  seal_ = seal;
}

void CheckpointFile::note_divergence() {
  seal_.value().run = Seal::Run::diverged;
  write_seal(path_, *seal_, name());
}

void CheckpointFile::finish(const Observer& observer) {
  const bool is_own_output = seal_ && seal_->results.bytes > 0 && seal_->results == digest_of(output_);
  if (is_own_output && seal_->run == Seal::Run::finished) return;
  is_own_output ? results_->close()->replace() : results_->commit(observer);
  if (!seal_) return;
  if (std::error_code unknown; earlier_has_finished_ && std::filesystem::exists(refuge_, unknown)) {
    observer.tell(fmt::format("the earlier {} is kept as {}", name(), refuge_.filename().string()));
  }
  seal_->run = Seal::Run::finished;
  seal_->results = digest_of(output_);
  write_seal(path_, *seal_, name());
}

}  // namespace fempinn::detail
