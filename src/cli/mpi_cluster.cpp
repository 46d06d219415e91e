// A rank that fails sends its error to rank 0 and waits. Rank 0 listens for that whenever it waits for anything, so it
// never waits for a rank that has failed, and it alone reports and ends the job. An error in MPI itself is fatal.
#include <cli/mpi_cluster.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <thread>
#include <vector>

#include <mpi.h>
#include <sched.h>
#include <unistd.h>

#include <cli/refuse.hpp>

namespace fempinn::cli {
namespace {

enum Tag { data_tag, failure_tag };

struct FailureMessage {
  Failure failure = Failure::computation;
  std::array<char, 4096> text{};
};

/// MPI counts in int, and takes scratch memory as large as what it sums.
template <class T, class Call>
void in_pieces(std::span<T> values, const Call& call) {
  constexpr std::size_t piece = (std::size_t{1} << 20) / sizeof(T);
  for (std::size_t first = 0; first < values.size(); first += piece) {
    call(values.data() + first, static_cast<int>(std::min(piece, values.size() - first)));
  }
}

/// Counts the ranks on this machine whose affinity masks share a core with this rank's.
int ranks_on_my_cores(MPI_Comm machine, int local_count) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(local_count);
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, machine);
  return static_cast<int>(std::count_if(all.begin(), all.end(), [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  }));
}

/// Open MPI 4 aborts, with pages of text, when a rank starts it again in one launch. So the first start leaves a mark
/// in the launch's own folder, which the launcher removes.
void refuse_second_start([[maybe_unused]] const Launch& launch) {
#if defined(OMPI_MAJOR_VERSION) && OMPI_MAJOR_VERSION < 5
  const char* folder = std::getenv("OMPI_MCA_orte_jobfam_session_dir");
  const char* job = std::getenv("PMIX_NAMESPACE");
  if (!folder || !job) return;
  const std::filesystem::path mark = std::filesystem::path(folder) / fmt::format("fempinn-{}-{}", job, launch.rank);
  if (std::error_code unknown; std::filesystem::exists(mark, unknown)) {
    refuse(
        "an earlier command of this launch has used MPI, which starts only once in each. Give every run, solve and "
        "predict an mpirun of its own, or add --no-mpi");
  }
  const std::ofstream made(mark);
#endif
}

/// Under the launcher of another MPI, each process would take itself for the only one, and do the whole job.
void check_launcher(const Launch& launch, int count) {
  if (count == launch.count.value_or(count) && launch.rank < count) return;
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view version = text.data();
  MPI_Finalize();
  refuse(
      "the launcher started this process as rank {} of {}, but MPI counts {}: the launcher belongs to another MPI. Use "
      "that of {}; or to give each rank a job of its own, add --no-mpi",
      launch.rank, launch.count ? std::to_string(*launch.count) : "several", count,
      version.substr(0, version.find_first_of(",\n")));
}

class MpiCluster final : public Cluster {
 public:
  explicit MpiCluster(const Launch& launch) {
    refuse_second_start(launch);
    // An MPI that knows CUDA starts the driver, which reads its environment only then.
    if (launch.local_rank) keep_own_gpu(*launch.local_rank);
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &count_);
    check_launcher(launch, count_);
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    int local_rank = 0;
    MPI_Comm_rank(machine, &local_rank);
    MPI_Comm_size(machine, &local_count_);
    threads_ = std::max(1, host::usable_cores() / std::max(1, ranks_on_my_cores(machine, local_count_)));
    MPI_Comm_free(&machine);
    if (!launch.local_rank) keep_own_gpu(local_rank);
    if (rank_ == 0)
      MPI_Irecv(&failure_, sizeof failure_, MPI_BYTE, MPI_ANY_SOURCE, failure_tag, MPI_COMM_WORLD, &listener_);
  }

  int rank() const override { return rank_; }
  int count() const override { return count_; }
  int local_count() const override { return local_count_; }
  int threads() const override { return threads_; }

  void sum(std::span<double> values) override {
    in_pieces(values, [&](double* data, int size) {
      MPI_Iallreduce(MPI_IN_PLACE, data, size, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &request_);
      wait();
    });
  }

  void broadcast(std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](std::byte* data, int size) {
      MPI_Ibcast(data, size, MPI_BYTE, 0, MPI_COMM_WORLD, &request_);
      wait();
    });
  }

  /// It waits for the receiver, so that nothing piles up on rank 0.
  void send(std::span<const std::byte> bytes) override {
    in_pieces(bytes,
              [](const std::byte* data, int size) { MPI_Ssend(data, size, MPI_BYTE, 0, data_tag, MPI_COMM_WORLD); });
  }

  void receive(int rank, std::span<std::byte> bytes) override {
    in_pieces(bytes, [&](std::byte* data, int size) {
      MPI_Irecv(data, size, MPI_BYTE, rank, data_tag, MPI_COMM_WORLD, &request_);
      wait();
    });
  }

  void finish() override {
    MPI_Ibarrier(MPI_COMM_WORLD, &request_);
    // This wait may be long, and MPI's would spin on a core that rank 0 could use.
    while (!is_done()) std::this_thread::sleep_for(std::chrono::milliseconds(2));
    if (rank_ == 0) {
      MPI_Cancel(&listener_);
      MPI_Wait(&listener_, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
  }

  void hand_over(const Error& error) override {
    failure_.failure = error.failure();
    const std::string name = error.failure() == Failure::stopped ? "" : "rank " + std::to_string(rank_) + ": ";
    (name + error.what()).copy(failure_.text.data(), failure_.text.size() - 1);
    MPI_Ssend(&failure_, sizeof failure_, MPI_BYTE, 0, failure_tag, MPI_COMM_WORLD);
    for (;;) pause();
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  bool is_done() {
    int has_ended = 0;
    MPI_Test(&request_, &has_ended, MPI_STATUS_IGNORE);
    if (has_ended != 0 || rank_ != 0) return has_ended != 0;
    MPI_Test(&listener_, &has_ended, MPI_STATUS_IGNORE);
    if (has_ended != 0) throw Error(failure_.failure, failure_.text.data());
    return false;
  }

  /// Whether to yield the core meanwhile is left to MPI, which knows if the machine is oversubscribed.
  void wait() {
    while (!is_done()) {
    }
  }

  int rank_ = 0;
  int count_ = 1;
  int local_count_ = 1;
  int threads_ = 1;
  MPI_Request request_ = MPI_REQUEST_NULL;
  MPI_Request listener_ = MPI_REQUEST_NULL;
  FailureMessage failure_;
};

}  // namespace

std::unique_ptr<Cluster> mpi_cluster(const Launch& launch) { return std::make_unique<MpiCluster>(launch); }

}  // namespace fempinn::cli
