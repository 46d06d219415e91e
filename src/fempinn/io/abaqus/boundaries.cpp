#include <fempinn/io/abaqus/boundaries.hpp>

#include <map>
#include <utility>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/model/case_values.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

struct Restraint {
  std::array<bool, 3> axes{};
  double value = 0;
};

/// The rotations that these also hold do not exist on a solid.
constexpr std::pair<const char*, std::array<bool, 3>> named_restraints[] = {
    {"ENCASTRE", {true, true, true}}, {"PINNED", {true, true, true}},  {"XSYMM", {true, false, false}},
    {"YSYMM", {false, true, false}},  {"ZSYMM", {false, false, true}}, {"XASYMM", {false, true, true}},
    {"YASYMM", {true, false, true}},  {"ZASYMM", {true, true, false}}};

Restraint named_restraint(const Fields& fields) {
  std::vector<std::string> names;
  for (const auto& [name, axes] : named_restraints) {
    names.emplace_back(name);
    if (label_key(fields[1]) != name) continue;
    if (fields.real_or_zero(2, "the displacement") != 0 || fields.real_or_zero(3, "the displacement") != 0) {
      refuse_at(fields.place(), "*BOUNDARY of the kind {} takes no value", name);
    }
    return {axes};
  }
  refuse_at(fields.place(), "*BOUNDARY has no kind {}; {}", excerpt(fields[1]),
            suggestion(fields[1].substr(0, limits::name_bytes), names));
}

Restraint read_restraint(const Fields& fields) {
  if (!fields[1].empty() && !parse_real(fields[1])) return named_restraint(fields);
  const std::int64_t first = fields.integer(1, "the first degree of freedom");
  const std::int64_t last = fields[2].empty() ? first : fields.integer(2, "the last degree of freedom");
  Restraint restraint{.value = fields.real_or_zero(3, "the displacement")};
  if (first < 1 || last > 6 || last < first) {
    refuse_at(fields.place(), "*BOUNDARY on degrees of freedom {} to {} is not supported: they run from 1 up to 6",
              first, last);
  }
  if (first > 3 && restraint.value != 0) {
    refuse_at(fields.place(), "*BOUNDARY prescribes a rotation, which the nodes of a solid do not have");
  }
  for (int axis = 0; axis < 3; ++axis) restraint.axes[axis] = first <= axis + 1 && axis + 1 <= last;
  return restraint;
}

}  // namespace

void read_boundaries(const DeckStep& step, const DeckAssembly& assembly, DeckSets& sets, Case& problem) {
  const Mesh& mesh = assembly.mesh;
  const std::vector<bool> used = used_nodes(mesh);
  problem.fixed.assign(3 * mesh.node_count(), 0);
  std::vector<double> values(problem.fixed.size());
  bool noted_conflict = false;
  std::map<std::string, std::size_t> support_places;
  // A line that holds a single node by its number, or as INSTANCE.NUMBER, names no support.
  const auto support_named = [&](std::string_view target) -> std::vector<Index>* {
    if (target.find_first_not_of("0123456789", target.rfind('.') + 1) == std::string_view::npos) return nullptr;
    const auto [place, is_new] = support_places.emplace(canonical_name(target), problem.supports.size());
    if (is_new) problem.supports.push_back({std::string(target)});
    return &problem.supports[place->second].dofs;
  };

  // The step changes what was given before it as a matter of course. Two values within one of them may be a mistake.
  for (const std::vector<const Card*>* cards : {&step.initial_boundaries, &step.boundaries}) {
    std::vector<bool> given(values.size());
    const auto apply = [&](const Fields& fields) {
      const Restraint restraint = read_restraint(fields);
      std::vector<Index>* named = support_named(fields[0]);
      for (const Index node : sets.resolve(Item::node, assembly.outline().model(), fields[0], fields.place()).members) {
        for (int axis = 0; axis < 3 && used[node]; ++axis) {
          if (!restraint.axes[axis]) continue;
          const Index i = 3 * node + axis;
          if (given[i] && values[i] != restraint.value && !std::exchange(noted_conflict, true)) {
            problem.notes.push_back(fmt::format(
                "{}: *BOUNDARY gives node {} a second displacement along {}; the later holds, as in CalculiX",
                fields.place().text(), mesh.node_name(node), "xyz"[axis]));
          }
          given[i] = true;
          problem.fixed[i] = 1;
          if (named) named->push_back(i);
          values[i] = restraint.value;
        }
      }
    };
    for (const Card* card : *cards) {
      for (const DataLine& line : card->lines) {
        const Fields fields(line, 4, "a node or a set, two degrees of freedom and a displacement");
        if (fields.size() > 0) apply(fields);
      }
    }
  }
  problem.prescribed = prescribed_field(std::move(values));
}

}  // namespace fempinn::detail
