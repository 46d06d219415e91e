#include <fempinn/api/same_job.hpp>

#include <map>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/checkpoint/contents.hpp>
#include <fempinn/io/checkpoint/seal.hpp>

namespace fempinn::detail {
namespace {

/// For each part of a job, by the name that a message gives it, a text that changes with it.
using JobParts = std::map<std::string, std::string>;

std::string model_fingerprint(const Model& model) {
  std::uint64_t checksum = extend_checksum(0, std::as_bytes(std::span(model.mesh.nodes)));
  for (const auto& [name, array] : model.arrays) {
    checksum = extend_checksum(checksum, std::as_bytes(std::span(array.values)));
  }
  std::string text = fmt::format("{} {}", checksum, model.material);
  for (const auto& [name, value] : model.settings.chosen()) text += fmt::format(" {}={}", name, value);
  return text;
}

JobParts parts_of(const RankJob& job) {
  JobParts parts{{"the command", job.command},
                 {"the output", std::filesystem::weakly_canonical(std::filesystem::absolute(job.output)).string()}};
  if (job.resumes) parts["--resume"] = "given";
  if (job.model) parts["the model"] = model_fingerprint(*job.model);
  for (const auto& [path, text] : fingerprint_of(job.problem)) parts["the case's " + path] = text;
  for (const auto& [name, text] : job.problem.settings.chosen()) {
    const bool is_of_one_rank = name == "threads" || name == "memory" || name == "device";
    if (!is_of_one_rank) parts["the setting " + name] = text;
  }
  return parts;
}

JobParts parts_of_rank_0(const JobParts& own, Ranks& ranks) {
  std::vector<std::pair<std::string, std::string>> parts(own.begin(), own.end());
  std::size_t count = parts.size();
  ranks.broadcast(std::as_writable_bytes(std::span(&count, 1)));
  parts.resize(count);
  for (auto& [name, text] : parts) {
    ranks.share(name);
    ranks.share(text);
  }
  return {parts.begin(), parts.end()};
}

}  // namespace

void check_same_job(const RankJob& job, Ranks& ranks) {
  if (ranks.count() == 1) return;
  JobParts own = parts_of(job), first = parts_of_rank_0(own, ranks), both = own;
  both.insert(first.begin(), first.end());
  std::vector<std::string> differences;
  for (const auto& [name, text] : both) {
    if (own[name] != first[name]) differences.push_back(name);
  }
  if (!differences.empty()) {
    refuse("{} {} is not the job of rank 0: they differ in {}. Ranks share one job; to give each its own, add --no-mpi",
           job.command, job.problem.name, join(differences, ", "));
  }
  ranks.wait_for_all();
}

}  // namespace fempinn::detail
