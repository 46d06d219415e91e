#include <cli/launch.hpp>

#include <cstdlib>
#include <sstream>
#include <string>
#include <vector>

namespace fempinn::cli {
namespace {

/// The number in the first of these variables that is set.
std::optional<int> launcher_figure(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const char* number = std::getenv(name)) return std::atoi(number);
  }
  return std::nullopt;
}

}  // namespace

std::optional<Launch> find_launch() {
  const std::optional rank = launcher_figure({"OMPI_COMM_WORLD_RANK", "PMI_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK"});
  std::optional count = launcher_figure({"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "MV2_COMM_WORLD_SIZE"});
  if (!rank && !count) return std::nullopt;
  if (!count) count = launcher_figure({"SLURM_STEP_NUM_TASKS"});
  if (count == 1) return std::nullopt;
  return Launch{
      rank.value_or(0), count,
      launcher_figure({"OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "MV2_COMM_WORLD_LOCAL_RANK", "SLURM_LOCALID"}),
      launcher_figure({"OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "MV2_COMM_WORLD_LOCAL_SIZE"})};
}

void keep_own_gpu(int local_rank) {
  // A scheduler may have left each rank only its own already.
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<std::string> gpus;
  std::istringstream list(visible ? visible : std::to_string(local_rank));
  for (std::string gpu; std::getline(list, gpu, ',');) gpus.push_back(gpu);
  if (!gpus.empty()) setenv("CUDA_VISIBLE_DEVICES", gpus[local_rank % gpus.size()].c_str(), 1);
}

}  // namespace fempinn::cli
