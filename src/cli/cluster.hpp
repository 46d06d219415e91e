#pragma once

#include <memory>

#include <cli/launch.hpp>
#include <fempinn/host.hpp>

namespace fempinn::cli {

/// The processes that a launcher started together. This class is a process that was started alone.
class Cluster : public Ranks {
 public:
  /// The threads that this rank can have without taking the cores of another; 0 for every core.
  virtual int threads() const { return 0; }

  /// The last call of a rank that has done its part. It waits for the others.
  virtual void finish() {}
  /// The last call of any rank but 0 that has failed. Rank 0 raises the error, and ends the job.
  virtual void hand_over(const Error& /*error*/) {}
  /// Ends every rank.
  virtual void abort(int /*status*/) {}
};

/// Starts MPI, and leaves this process the one GPU that is its rank's. It refuses a launch that MPI knows nothing of.
std::unique_ptr<Cluster> join_cluster(const Launch& launch);

/// For a rank that does a job of its own: it starts no MPI, but takes only its GPU and its share of the memory.
void work_apart(const Launch& launch);

}  // namespace fempinn::cli
