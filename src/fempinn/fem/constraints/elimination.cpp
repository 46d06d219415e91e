#include <fempinn/fem/constraints/elimination.hpp>

#include <algorithm>
#include <cmath>
#include <map>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

/// A coefficient that has fallen to this share of what was added into it has cancelled.
constexpr double cancelled_share = 1e-9;
/// The first term is eliminated unless a term at a node of an element is this many times as large.
constexpr double pivot_ratio = 1e3;
/// Equations that repeat each other have to agree to this share of the largest value.
constexpr double agreement = 1e-6;

}  // namespace

/// Gaussian elimination, one equation at a time. A row may name degrees of freedom that become dependent later, and is
/// brought up to date when it is next used.
class Elimination::Solver {
 public:
  Solver(Elimination& result, const Mesh& mesh, const std::vector<bool>& is_used)
      : result_(result), mesh_(mesh), is_used_(is_used) {}

  void add(const Constraint& constraint, const Equation& given) {
    const Constraint* earlier = nullptr;
    for (const Equation::Term& term : given.terms) {
      const std::int32_t place = result_.places_[term.dof];
      if (place < 0) continue;
      update(place);
      if (!earlier || earlier == &constraint) earlier = owners_[place];
    }
    Equation equation = substituted(given);
    const auto pivot = choose_pivot(equation, given.terms[0].dof);
    if (pivot == equation.terms.end()) return keep_condition(constraint, earlier, given, std::move(equation));

    const auto [dof, coefficient] = *pivot;
    equation.terms.erase(pivot);
    for (Equation::Term& term : equation.terms) term.coefficient /= -coefficient;
    result_.places_[dof] = static_cast<std::int32_t>(result_.dependents_.size());
    result_.free_[dof] = 0;
    result_.dependents_.push_back({dof, std::move(equation.terms), equation.value / coefficient});
    owners_.push_back(&constraint);
  }

  /// Brings a row up to date, after those that it names. A chain of them may be as long as the mesh.
  void update(std::int32_t first) {
    for (std::vector<std::pair<std::int32_t, std::size_t>> stack{{first, 0}}; !stack.empty();) {
      auto& [place, next] = stack.back();
      Dependent& row = result_.dependents_[place];
      const auto is_stale = [&](const Equation::Term& term) { return result_.dependent(term.dof) != nullptr; };
      const auto stale = std::find_if(row.terms.begin() + static_cast<Index>(next), row.terms.end(), is_stale);
      if (stale != row.terms.end()) {
        next = stale - row.terms.begin() + 1;
        stack.emplace_back(result_.places_[stale->dof], 0);
        continue;
      }
      if (next > 0) {
        Equation fresh = substituted({std::move(row.terms), -row.offset});
        row = {row.dof, std::move(fresh.terms), -fresh.value};
      }
      stack.pop_back();
    }
  }

 private:
  Equation substituted(const Equation& equation) {
    std::map<Index, std::array<double, 2>> sums;  // Each coefficient, and the largest of its parts.
    const auto add_term = [&](Index dof, double coefficient) {
      auto& [sum, largest] = sums[dof];
      sum += coefficient;
      largest = std::max(largest, std::abs(coefficient));
    };
    Equation result{.value = equation.value};
    for (const auto& [dof, coefficient] : equation.terms) {
      const Dependent* row = result_.dependent(dof);
      if (!row) {
        add_term(dof, coefficient);
        continue;
      }
      for (const Equation::Term& term : row->terms) add_term(term.dof, coefficient * term.coefficient);
      result.value -= coefficient * row->offset;
      work_ += std::ssize(row->terms);
    }
    if (work_ > limits::constraint_terms) {
      refuse("the constraints depend on each other through more than {} terms", limits::constraint_terms);
    }
    for (const auto& [dof, sum] : sums) {
      if (std::abs(sum[0]) > cancelled_share * sum[1]) result.terms.push_back({dof, sum[0]});
    }
    return result;
  }

  /// The coefficients of a rotation are lengths, so a node that no element uses is not compared with the others. It is
  /// the next choice, since the elements' own matrices then stay as sparse as they are.
  std::vector<Equation::Term>::iterator choose_pivot(Equation& equation, Index first) const {
    const auto end = equation.terms.end();
    auto preferred = end, loose = end, largest = end;
    for (auto term = equation.terms.begin(); term != end; ++term) {
      if (result_.free_[term->dof] == 0) continue;
      if (term->dof == first) preferred = term;
      auto& best = is_used_[term->dof / 3] ? largest : loose;
      if (best == end || std::abs(term->coefficient) > std::abs(best->coefficient)) best = term;
    }
    const bool is_sound =
        preferred != end && (largest == end || !is_used_[first / 3] ||
                             pivot_ratio * std::abs(preferred->coefficient) >= std::abs(largest->coefficient));
    return is_sound ? preferred : loose != end ? loose : largest;
  }

  void keep_condition(const Constraint& constraint, const Constraint* earlier, const Equation& given, Equation left) {
    if (left.terms.empty() && earlier && constraint.equations.size() == 1 && left.value == 0) {
      result_.repeats_.push_back(
          fmt::format("{} closes a cycle with {}, and adds nothing to it", constraint.name, earlier->name));
    }
    if (left.terms.empty() && left.value == 0) return;
    const Index dof = given.terms[0].dof;
    std::string others = !earlier ? "" : earlier == &constraint ? "itself" : earlier->name;
    if (!left.terms.empty() || others.empty()) others += others.empty() ? "the supports" : " and the supports";
    result_.conditions_.push_back({std::move(left), fmt::format("{} contradicts {}, at node {} ({})", constraint.name,
                                                                others, mesh_.node_name(dof / 3), "xyz"[dof % 3])});
  }

  Elimination& result_;
  const Mesh& mesh_;
  const std::vector<bool>& is_used_;
  std::vector<const Constraint*> owners_;
  Index work_ = 0;
};

Elimination::Elimination(const Mesh& mesh, std::span<const std::uint8_t> fixed, Unknown unknown,
                         std::span<const Constraint> constraints)
    : free_(mesh.nodes.size()) {
  const auto exists = [&](Index dof) { return unknown != Unknown::scalar || dof % 3 == 0; };
  const auto open = [&](Index dof) { free_[dof] = exists(dof) && (fixed.empty() || fixed[dof] == 0) ? 1 : 0; };
  const std::vector<bool> is_used = used_nodes(mesh);
  for (Index dof = 0; dof < std::ssize(free_); ++dof) {
    if (is_used[dof / 3]) open(dof);
  }
  if (constraints.empty()) return;
  generalised_ = generalised_dofs(mesh, constraints);

  for (const Constraint& constraint : constraints) {
    for (const Equation& equation : constraint.equations) {
      for (const Equation::Term& term : equation.terms) open(term.dof);
      largest_value_ = std::max(largest_value_, std::abs(equation.value));
    }
  }
  places_.assign(free_.size(), -1);
  Solver solver(*this, mesh, is_used);
  for (const Constraint& constraint : constraints) {
    for (const Equation& equation : constraint.equations) {
      if (exists(equation.terms[0].dof) || equation.value != 0) solver.add(constraint, equation);
    }
  }
  for (auto place = static_cast<std::int32_t>(dependents_.size()); place-- > 0;) solver.update(place);
}

void Elimination::follow(std::span<double> values, double offset_share) const {
  for (const auto& [dof, terms, offset] : dependents_) {
    values[dof] = offset_share * offset;
    for (const Equation::Term& term : terms) values[dof] += term.coefficient * values[term.dof];
  }
}

void Elimination::reduce(std::span<double> forces) const {
  for (const Dependent& row : dependents_) {
    const double force = std::exchange(forces[row.dof], 0);
    for (const Equation::Term& term : row.terms) forces[term.dof] += term.coefficient * force;
  }
}

void Elimination::check(std::span<const double> prescribed, const std::string& place) const {
  double scale = largest_value_;
  for (const double value : prescribed) scale = std::max(scale, std::abs(value));
  for (const auto& [equation, text] : conditions_) {
    double sum = 0, size = equation.terms.empty() ? 1 : 0;
    for (const auto& [dof, coefficient] : equation.terms) {
      sum += prescribed.empty() ? 0 : coefficient * prescribed[dof];
      size += std::abs(coefficient);
    }
    if (std::abs(sum - equation.value) <= agreement * size * scale) continue;
    refuse("{}: {}: they differ by {:.6g}", place, text, std::abs(sum - equation.value));
  }
}

void check_equations(const Mesh& mesh, std::span<const Constraint> constraints) {
  for (const auto& [name, equations] : constraints) {
    for (const auto& [terms, value] : equations) {
      if (terms.empty() || !std::isfinite(value)) refuse("{} has an equation with no term, or no finite value", name);
      for (const auto& [dof, coefficient] : terms) {
        if (dof >= 0 && dof < 3 * mesh.node_count() && std::isfinite(coefficient)) continue;
        refuse("{} has the coefficient {} at the degree of freedom {}, and the mesh has {}", name, coefficient, dof,
               3 * mesh.node_count());
      }
    }
  }
}

}  // namespace fempinn::detail
