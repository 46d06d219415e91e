#include <fempinn/io/abaqus/boundaries.hpp>

#include <algorithm>
#include <utility>

#include <fempinn/core/spelling.hpp>

namespace fempinn::detail {
namespace {

struct Restraint {
  std::vector<int> freedoms;
  double value = 0;
};

constexpr std::pair<const char*, std::string_view> named_restraints[] = {
    {"ENCASTRE", "123456"}, {"PINNED", "123"}, {"XSYMM", "156"},  {"YSYMM", "246"},
    {"ZSYMM", "345"},       {"XASYMM", "234"}, {"YASYMM", "135"}, {"ZASYMM", "126"}};

Restraint named_restraint(const Fields& fields) {
  std::vector<std::string> names;
  for (const auto& [name, digits] : named_restraints) {
    names.emplace_back(name);
    if (label_key(fields[1]) != name) continue;
    if (fields.real_or_zero(2, "the displacement") != 0 || fields.real_or_zero(3, "the displacement") != 0) {
      refuse_at(fields.place(), "*BOUNDARY of the kind {} takes no value", name);
    }
    Restraint restraint;
    for (const char digit : digits) restraint.freedoms.push_back(digit - '0');
    return restraint;
  }
  refuse_at(fields.place(), "*BOUNDARY has no kind {}; {}", excerpt(fields[1]),
            suggestion(fields[1].substr(0, limits::name_bytes), names));
}

Restraint read_restraint(const Fields& fields) {
  if (!fields[1].empty() && !parse_real(fields[1])) return named_restraint(fields);
  const std::int64_t first = fields.integer(1, "the first degree of freedom");
  const std::int64_t last = fields[2].empty() ? first : fields.integer(2, "the last degree of freedom");
  Restraint restraint{.value = fields.real_or_zero(3, "the displacement")};
  if (!DeckFreedoms::is_known(first) || !DeckFreedoms::is_known(last) || last < first) {
    refuse_at(
        fields.place(),
        "*BOUNDARY on degrees of freedom {} to {} is not supported: they run from 1 up to 6, and 11 is the temperature",
        first, last);
  }
  for (auto freedom = static_cast<int>(first); freedom <= last; ++freedom) restraint.freedoms.push_back(freedom);
  return restraint;
}

}  // namespace

DeckBoundaries::DeckBoundaries(const DeckAssembly& assembly, DeckSets& sets, const DeckFreedoms& freedoms,
                               std::vector<std::string>& notes)
    : assembly_(assembly),
      sets_(sets),
      freedoms_(freedoms),
      notes_(notes),
      fixed_(assembly.mesh.nodes.size()),
      values_(fixed_.size()) {}

void DeckBoundaries::change(std::span<const Card* const> cards) {
  if (starts_anew(cards, std::ranges::count(fixed_, 1) > 0)) {
    std::ranges::fill(fixed_, 0);
    std::ranges::fill(values_, 0);
    supports_.clear();
    support_places_.clear();
  }
  std::vector<bool> is_given(values_.size());
  for (const Card* card : cards) {
    for (const DataLine& line : card->lines) {
      const Fields fields(line, 4, "a node or a set, two degrees of freedom and a displacement");
      if (fields.size() > 0) hold(fields, is_given);
    }
  }
}

/// A line that holds a single node by its number, or as INSTANCE.NUMBER, names no support.
std::vector<Index>* DeckBoundaries::support_named(std::string_view target) {
  if (target.find_first_not_of("0123456789", target.rfind('.') + 1) == std::string_view::npos) return nullptr;
  const auto [place, is_new] = support_places_.emplace(canonical_name(target), supports_.size());
  if (is_new) supports_.push_back({std::string(target)});
  return &supports_[place->second].dofs;
}

/// A step changes what was given before it as a matter of course. Two values within one step may be a mistake.
void DeckBoundaries::hold(const Fields& fields, std::vector<bool>& is_given) {
  const auto [freedoms, value] = read_restraint(fields);
  const bool is_stress = freedoms_.unknown() == Unknown::displacement;
  if (is_stress && (freedoms[0] == 0 || freedoms.back() == 11)) {
    refuse_at(fields.place(),
              "*BOUNDARY on the temperature is not supported in a static step, which takes *TEMPERATURE");
  }
  std::vector<Index>* named = support_named(fields[0]);
  for (const Index node : sets_.resolve(Item::node, assembly_.outline().model(), fields[0], fields.place()).members) {
    if (is_stress && freedoms[0] > 3 && value != 0 && !freedoms_.dof(node, freedoms[0])) {
      refuse_at(fields.place(), "*BOUNDARY prescribes a rotation, which the nodes of a solid do not have");
    }
    for (const int freedom : freedoms) {
      const std::optional<Index> dof = freedoms_.dof(node, freedom);
      if (!dof || !freedoms_.is_used(node)) continue;
      if (is_given[*dof] && values_[*dof] != value && !std::exchange(has_noted_conflict_, true)) {
        notes_.push_back(
            fmt::format("{}: *BOUNDARY gives node {} a second {}; the later holds, as in CalculiX",
                        fields.place().text(), assembly_.mesh.node_name(node),
                        is_stress ? fmt::format("displacement along {}", "xyz"[*dof % 3]) : "temperature"));
      }
      freedoms_.direction(*dof, fields.place());
      is_given[*dof] = true;
      fixed_[*dof] = 1;
      values_[*dof] = value;
      if (named) named->push_back(*dof);
    }
  }
}

/// A node that is held along all its axes needs no equation.
void DeckBoundaries::turn_to_global_axes(Index node, std::vector<double>& values, Constraint& local,
                                         Case& problem) const {
  const bool is_held = std::ranges::count(std::span(fixed_).subspan(3 * node, 3), 1) == 3;
  Point displacement{};
  for (Index dof = 3 * node; dof < 3 * node + 3; ++dof) {
    if (fixed_[dof] == 0) continue;
    const Point along = freedoms_.direction(dof, {});
    problem.fixed[dof] = is_held ? 1 : 0;
    if (is_held) displacement += values_[dof] * along;
    if (!is_held) local.equations.push_back(support_along(node, std::to_array(along.values), values_[dof]));
  }
  std::ranges::copy(displacement.values, &values[3 * node]);
}

void DeckBoundaries::apply(Case& problem) const {
  problem.fixed = fixed_;
  std::vector<double> values = values_;
  Constraint local{"the *BOUNDARY in the axes of a *TRANSFORM"};
  for (Index node = 0; node < assembly_.mesh.node_count(); ++node) {
    if (freedoms_.is_transformed(node)) turn_to_global_axes(node, values, local, problem);
  }
  if (!local.equations.empty()) problem.constraints.push_back(std::move(local));
  const bool moves = std::ranges::any_of(values, [](double value) { return value != 0; });
  problem.prescribed = moves ? SampleField(std::move(values)) : SampleField();
  problem.supports = supports_;
  for (NamedSupport& support : problem.supports)
    std::erase_if(support.dofs, [&](Index dof) { return problem.fixed[dof] == 0; });
  std::erase_if(problem.supports, [](const NamedSupport& support) { return support.dofs.empty(); });
}

}  // namespace fempinn::detail
