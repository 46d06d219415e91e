#pragma once

#include <fempinn/io/checkpoint/contents.hpp>
#include <fempinn/io/checkpoint/seal.hpp>
#include <fempinn/io/kept_files.hpp>
#include <fempinn/io/results_file.hpp>

namespace fempinn::detail {

/// The checkpoint beside a results file, whose lock guards it too.
class CheckpointFile final : public Checkpoints {
 public:
  /// `results` are on their way to `output`. They are null on all ranks but 0, which only read.
  CheckpointFile(const std::filesystem::path& output, ResultsFile* results);
  /// A run that has saved nothing puts the earlier checkpoint back.
  ~CheckpointFile() override;

  bool exists() const;
  /// Takes up the run that the file holds. A damaged one is refused.
  void resume();
  /// Rank 0's last call before training. It refuses a case that is not that of the run resumed, and a file that could
  /// not be written. It warns of an unfinished run that is not resumed, which `start` then moves out of the way.
  void prepare(const Case& problem, const Observer& observer);
  /// Commits the results, unless the output already holds those of this very state. Any other run's are kept.
  void finish(const Observer& observer);

  std::string name() const override { return name_.string(); }
  const Resumption* resumption() const override { return resumption_ ? &*resumption_ : nullptr; }
  void load(State state) override;
  void set_record(const RunRecord& record) override { record_ = record; }
  void start(State state) override;
  void save(const Milestone& milestone, State state) override;
  void note_divergence() override;

 private:
  Seal write(const std::filesystem::path& file, const Milestone& milestone, State state) const;
  void plan_refuge(const Observer& observer);

  std::filesystem::path name_;
  std::filesystem::path output_, path_;  ///< Absolute, since a program may change its folder during a run.
  ResultsFile* results_;
  std::optional<Hdf5Object> resumed_;  ///< Open until it is loaded.
  std::optional<Resumption> resumption_;
  std::optional<Seal> seal_;  ///< The file's seal, once the file is this run's.
  /// Where an earlier run's checkpoint goes. That of a finished run moves on with its results, when those are kept.
  std::filesystem::path refuge_;
  bool earlier_has_finished_ = false;
  CaseFingerprint fingerprint_;
  RunRecord record_;
};

}  // namespace fempinn::detail
