#include <fempinn/autodiff/memory_plan.hpp>

#include <algorithm>
#include <set>

namespace fempinn {

std::vector<PlannedTensor> MemoryPlan::largest(std::size_t count) const {
  std::vector<PlannedTensor> sorted = tensors;
  std::stable_sort(sorted.begin(), sorted.end(), [](const auto& a, const auto& b) { return a.bytes > b.bytes; });
  std::set<std::string> names;
  std::vector<PlannedTensor> chosen;
  for (PlannedTensor& tensor : sorted) {
    if (chosen.size() < count && names.insert(tensor.name).second) chosen.push_back(std::move(tensor));
  }
  return chosen;
}

}  // namespace fempinn
