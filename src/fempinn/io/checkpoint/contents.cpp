#include <fempinn/io/checkpoint/contents.hpp>

#include <algorithm>
#include <array>
#include <cmath>

#include <fempinn/case/case_fields.hpp>
#include <fempinn/case/own_network.hpp>
#include <fempinn/case/prepared_case.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/io/checkpoint/seal.hpp>
#include <fempinn/io/hdf5/stored_settings.hpp>

namespace fempinn::detail {
namespace {

/// Carries each array between its variable and a flat dataset of float64, which holds float32 exactly, in blocks.
class StoredState final : public StateArchive {
 public:
  enum Direction { reading, writing };
  StoredState(Hdf5Object group, Direction direction) : group_(std::move(group)), direction_(direction) {}

  bool has(const std::string& name) const override { return direction_ == writing || group_.has_member(name); }

  void values(const std::string& name, std::span<double> values) override {
    carry(open(name, std::ssize(values)), 0, values);
  }

  void part(const std::string& name, const Variable& variable, const Part& part) override {
    const Index size = part.rows * part.size;
    const Hdf5Object dataset = open(name, size);
    for (Index first = 0; first < size; first += block_length(size)) {
      const std::span block = std::span(block_).first(std::min(block_length(size), size - first));
      if (direction_ == reading) carry(dataset, first, block);
      for (Index done = 0; done < std::ssize(block);) {
        const Index row = (first + done) / part.size, column = (first + done) % part.size;
        const std::span values = block.subspan(done, std::min(part.size - column, std::ssize(block) - done));
        const Index position = part.offset + row * part.stride + column;
        direction_ == writing ? variable.read(values, position) : variable.write(values, position);
        done += std::ssize(values);
      }
      if (direction_ == writing) carry(dataset, first, block);
    }
  }

 private:
  /// Blocks divide an array evenly, since each takes its whole length on the disk.
  Index block_length(Index size) const { return size == 0 ? 1 : divide_up(size, divide_up(size, std::ssize(block_))); }

  Hdf5Object open(const std::string& name, Index size) const {
    if (direction_ == writing) return group_.add_array(name, size, block_length(size));
    Hdf5Object dataset = group_;
    for (const std::filesystem::path& step : std::filesystem::path(name)) dataset = dataset.member(step.string());
    if (dataset.shape() != Shape{size}) {
      refuse("{} has the shape {}, and this run has {} values there", dataset.place(), dataset.shape().text(), size);
    }
    return dataset;
  }

  void carry(const Hdf5Object& dataset, Index first, std::span<double> values) const {
    if (direction_ == reading) return dataset.read_slices(0, first, std::ssize(values), values);
    if (!std::all_of(values.begin(), values.end(), [](double value) { return std::isfinite(value); })) {
      fail(Failure::computation, "training diverged: {} would not be finite, so the checkpoint is left as it was",
           dataset.place());
    }
    dataset.write_values(first, values);
  }

  Hdf5Object group_;
  Direction direction_;
  std::array<double, 8192> block_{};
};

Hdf5Object required_attribute(const Hdf5Object& group, const char* name) {
  const std::optional<Hdf5Object> attribute = group.attribute(name);
  if (!attribute) refuse("{} has no attribute {}", group.place(), name);
  return *attribute;
}

/// Calls `number` with the name and the value of each numeric attribute of /run.
template <class Record, class Progress, class Visitor>
void visit_run(Record& record, Progress& milestone, const Visitor& number) {
  number("ranks", record.ranks);
  number("batch_parts", record.layout.batch_parts);
  number("streams_samples", record.layout.streams_samples);
  number("arena_budget", record.arena_budget);
  number("is_economised", record.uses_less_memory);
  number("steps", milestone.steps);
  number("seconds", milestone.seconds);
  number("loss", milestone.loss);
  number("step_seconds", milestone.step_seconds);
}

}  // namespace

void write_run(const Hdf5Object& root, const RunRecord& record, const Milestone& milestone) {
  const Hdf5Object group = root.add_group("run");
  write_stored_settings(group.add_group("settings"), record.settings);
  group.set_attribute("device", record.device);
  visit_run(record, milestone, [&]<class Number>(const char* name, Number number) {
    const std::conditional_t<std::is_integral_v<Number>, std::int64_t, double> stored = number;
    group.set_attribute(name, &stored);
  });
}

Resumption read_run(const Hdf5Object& root) {
  const Hdf5Object group = root.member("run");
  Resumption run{{read_stored_settings(group.member("settings")), required_attribute(group, "device").text()}};
  visit_run(run.record, run.milestone, [&]<class Number>(const char* name, Number& number) {
    number = static_cast<Number>(required_attribute(group, name).numbers().at(0));
  });
  return run;
}

CaseFingerprint fingerprint_of(const Case& problem) {
  CaseFingerprint fingerprint;
  const auto add_array = [&](const char* path, const auto& values) {
    if (values.empty()) return;
    fingerprint[path] = fmt::format("{} {}", values.size(), extend_checksum(0, std::as_bytes(std::span(values))));
  };
  const auto add_field = [&](const char* path, const SampleField& field) {
    std::vector<double> values(field.size());
    std::uint64_t checksum = 0;
    for (Index sample = 0; sample < field.samples(); ++sample) {
      field.read(sample, values);
      checksum = extend_checksum(checksum, std::as_bytes(std::span(values)));
    }
    if (field) fingerprint[path] = fmt::format("{} {}", field.samples() * field.size(), checksum);
  };
  std::vector<std::uint8_t> fixed = problem.fixed;
  for (std::uint8_t& flag : fixed) flag = flag != 0 ? 1 : 0;

  add_array("/mesh/nodes", problem.mesh.nodes);
  add_array("/mesh/elements", problem.mesh.elements);
  if (problem.mesh.width != 8) fingerprint["/mesh/elements"] += fmt::format(" in rows of {}", problem.mesh.width);
  if (element_rule(problem).kind == ElementKind::listed) add_array("/mesh/element_kinds", problem.mesh.element_kinds);
  add_array("/material/poisson", problem.poisson);
  add_array("/supports/fixed", fixed);
  add_array("the laws, films or constraints", further_physics(problem));
  for (const CaseField& field : case_fields) add_field(field.dataset, problem.*field.member);
  if (problem.own_network) fingerprint["the network or the loss"] = problem.own_network->description;
  for (std::size_t k = 0; k < problem.further_cases.size(); ++k) {
    std::string& whole = fingerprint[fmt::format("the further case that comes in place {} of the list", k + 2)];
    for (const auto& [path, text] : fingerprint_of(*problem.further_cases[k])) whole += text + ' ';
    whole += name_of(element_rule(*problem.further_cases[k]).kind);
  }
  if (problem.start) {
    std::uint64_t checksum = 0;
    for (const auto& [name, array] : problem.start->arrays)
      checksum = extend_checksum(checksum, std::as_bytes(std::span(array.values)));
    fingerprint["the model to start from"] = std::to_string(checksum);
  }
  fingerprint["/material attribute model"] = problem.material ? problem.material->name() : "linear";
  return fingerprint;
}

void write_fingerprint(const Hdf5Object& root, const CaseFingerprint& fingerprint) {
  const Hdf5Object group = root.add_group("case");
  for (const auto& [path, text] : fingerprint) group.set_attribute(path, text);
}

void check_fingerprint(const Hdf5Object& root, const CaseFingerprint& fingerprint, const std::string& case_name) {
  const Hdf5Object group = root.member("case");
  std::vector<std::string> changes;
  for (const auto& [path, text] : fingerprint) {
    const std::optional<Hdf5Object> before = group.attribute(path);
    if (!before || before->text() != text) changes.push_back(path + (before ? " has changed" : " is new"));
  }
  for (const std::string& path : group.attribute_names()) {
    if (!fingerprint.contains(path)) changes.push_back(path + " is gone");
  }
  if (changes.empty()) return;
  refuse("{} cannot be resumed: in {}, {}. Change it back, or start afresh without --resume", root.place(), case_name,
         join(changes, ", "));
}

void write_state(const Hdf5Object& root, Checkpoints::State state) {
  StoredState stored(root.add_group("state"), StoredState::writing);
  state(stored);
}

void read_state(const Hdf5Object& root, Checkpoints::State state) {
  StoredState stored(root.member("state"), StoredState::reading);
  state(stored);
}

}  // namespace fempinn::detail
