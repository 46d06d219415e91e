#include <fempinn/autodiff/recomputation.hpp>

#include <algorithm>
#include <map>
#include <optional>
#include <set>

namespace fempinn::detail {
namespace {

/// A longer chain, such as a whole multigrid cycle, is never worth repeating.
constexpr std::size_t longest_chain = 64;
/// Nor is a value under this share of the peak worth the trouble.
constexpr std::size_t smallest_share = 512;

class Recomputation {
 public:
  Recomputation(Schedule& schedule, const Peak& peak)
      : schedule_(schedule), peak_(peak), lives_(schedule.values.size()) {
    for (int index = 0; index < static_cast<int>(schedule.calls.size()); ++index) {
      const Schedule::Call& call = schedule.calls[index];
      lives_[call.output].made = lives_[call.output].before_peak = index;
      if (const int variable = schedule.values[call.output].variable; variable >= 0) overwritten_[variable] = index;
      for (int input : call.inputs) {
        Life& life = lives_[input];
        if (index < peak.call) life.before_peak = index;
        if (index >= peak.call && life.from_peak < 0) life.from_peak = index;
      }
    }
  }

  bool apply() {
    int best = -1;
    double best_gain = 0;
    for (int value = 0; value < static_cast<int>(lives_.size()); ++value) {
      const double gain = gain_of(value);
      if (gain > best_gain) {
        best = value;
        best_gain = gain;
      }
    }
    if (best >= 0) repeat(best);
    return best >= 0;
  }

 private:
  /// Call indices, or -1: where a value is made, and its nearest reads on either side of the peak.
  struct Life {
    int made = -1;
    int before_peak = -1;
    int from_peak = -1;
  };

  /// Adds the calls that make `value` again at call `when`, from what is in memory at the peak anyway.
  bool collect(int value, int when, std::set<int>& calls) const {
    if (!calls.insert(lives_[value].made).second) return true;
    if (calls.size() > longest_chain) return false;
    const std::vector<int>& inputs = schedule_.calls[lives_[value].made].inputs;
    return std::all_of(inputs.begin(), inputs.end(), [&](int input) {
      const int variable = schedule_.values[input].variable;
      if (variable < 0) return lives_[input].from_peak >= 0 || collect(input, when, calls);
      const auto write = overwritten_.find(variable);
      return lives_[input].made >= 0 || write == overwritten_.end() || write->second >= when;
    });
  }

  double gain_of(int value) const {
    const Life& life = lives_[value];
    const Schedule::Value& held = schedule_.values[value];
    const bool waits = held.variable < 0 && life.made >= 0 && life.made < peak_.call && life.from_peak > peak_.call;
    std::set<int> calls;
    if (!waits || held.bytes < peak_.bytes / smallest_share || !collect(value, life.from_peak, calls)) return 0;
    double cost = 1;
    for (int call : calls) cost += schedule_.calls[call].cost;
    return static_cast<double>(held.bytes) * (life.from_peak - life.before_peak) / cost;
  }

  void repeat(int value) {
    const int when = lives_[value].from_peak;
    std::set<int> chain;
    collect(value, when, chain);

    std::map<int, int> renamed;
    const auto rename_inputs = [&](Schedule::Call& call) {
      for (std::vector<int>* values : {&call.inputs, &call.overwritable}) {
        for (int& input : *values) input = renamed.contains(input) ? renamed[input] : input;
      }
    };
    std::vector<Schedule::Call> again;
    for (int index : chain) {
      Schedule::Call& call = again.emplace_back(schedule_.calls[index]);
      rename_inputs(call);
      schedule_.values.push_back(schedule_.values[call.output]);
      const int fresh = static_cast<int>(schedule_.values.size()) - 1;
      renamed[call.output] = fresh;
      call.output = fresh;
    }
    std::for_each(schedule_.calls.begin() + when, schedule_.calls.end(), rename_inputs);
    schedule_.calls.insert(schedule_.calls.begin() + when, again.begin(), again.end());
    drop_unread_calls();
  }

  /// A value that nothing read before the peak has simply been made later.
  void drop_unread_calls() {
    std::vector<bool> read(schedule_.values.size());
    const auto unread = [&](const Schedule::Call& call) {
      return !read[call.output] && schedule_.values[call.output].variable < 0;
    };
    for (auto call = schedule_.calls.rbegin(); call != schedule_.calls.rend(); ++call) {
      if (unread(*call)) continue;
      for (int input : call->inputs) read[input] = true;
    }
    std::erase_if(schedule_.calls, unread);
  }

  Schedule& schedule_;
  Peak peak_;
  std::vector<Life> lives_;
  std::map<int, int> overwritten_;  ///< The call that gives each assigned variable its new value.
};

}  // namespace

bool recompute_one(Schedule& schedule, const Peak& peak) { return Recomputation(schedule, peak).apply(); }

}  // namespace fempinn::detail
