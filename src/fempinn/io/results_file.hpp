#pragma once

#include <filesystem>
#include <memory>

#include <fempinn/case/report.hpp>
#include <fempinn/core/internal.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

namespace detail {
class CheckpointFile;
class Hdf5Object;
class StagedFile;
}  // namespace detail

/// Writes results to an HDF5 file as they come, in memory that does not grow with their number. The file gets its
/// name only in `commit`, so a failed run leaves an earlier one as it was.
class ResultsFile final : public ResultSink {
 public:
  /// An output that cannot be written, or that is being written, is refused here, before any work is spent on it.
  ResultsFile(const std::filesystem::path& path, const Mesh& mesh, bool compresses = false);
  ~ResultsFile() override;

  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override;
  void set_model(const Model& model) override;
  /// The last call. An earlier model or case of that name becomes NAME.1.h5, or .2 and so on, with a note.
  void commit(const Observer& observer = {});

  const detail::Hdf5Object& root(detail::Internal) const;
  /// Adds a row to a dataset that has one for each sample.
  void append(detail::Internal, const std::string& path, const Shape& shape, std::span<const double> row);

 private:
  friend class detail::CheckpointFile;
  /// Closes the file, which then waits to be put in place.
  std::shared_ptr<detail::StagedFile> close();

  struct State;
  State& state() const;

  std::unique_ptr<State> state_;
};

/// The model that `run` left in a results file.
Model read_model(const std::filesystem::path& path, const ReadOptions& options = {});

}  // namespace fempinn
