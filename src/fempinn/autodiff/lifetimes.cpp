#include <fempinn/autodiff/lifetimes.hpp>

#include <algorithm>

namespace fempinn::detail {

Lifetimes lifetimes_of(const Schedule& schedule, bool reuse) {
  const int calls = static_cast<int>(schedule.calls.size());
  std::vector<int> last_use(schedule.values.size());
  for (int index = 0; index < calls; ++index) {
    last_use[schedule.calls[index].output] = index;
    for (int input : schedule.calls[index].inputs) last_use[input] = index;
  }

  Lifetimes result{{}, std::vector(schedule.values.size(), -1), std::vector(schedule.calls.size(), -1)};
  const auto add_block = [&](std::size_t bytes, int first, int last) {
    result.blocks.push_back({bytes, first, last});
    return static_cast<int>(result.blocks.size()) - 1;
  };
  for (int index = 0; index < calls; ++index) {
    const Schedule::Call& call = schedule.calls[index];
    if (const std::size_t bytes = call.kernel->workspace_bytes()) {
      result.workspace_of_call[index] = add_block(round_up(bytes, arena_alignment), index, index);
    }
    const Schedule::Value& output = schedule.values[call.output];
    if (output.variable >= 0) continue;
    const auto donor = std::find_if(call.overwritable.begin(), call.overwritable.end(), [&](int input) {
      return last_use[input] == index && schedule.values[input].variable < 0 &&
             schedule.values[input].bytes == output.bytes;
    });
    int& block = result.block_of_value[call.output];
    block = reuse && donor != call.overwritable.end() ? result.block_of_value[*donor]
                                                      : add_block(output.bytes, index, index);
    result.blocks[block].last = last_use[call.output];
  }
  return result;
}

}  // namespace fempinn::detail
