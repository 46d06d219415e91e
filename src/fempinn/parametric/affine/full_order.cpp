#include <fempinn/parametric/affine/full_order.hpp>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/parametric/reduced_model.hpp>

namespace fempinn::detail {
namespace {

void write_vector(const Variable& variable, const DenseVector& values) {
  variable.write(std::span<const double>(values.data(), values.size()));
}

Case case_of_terms(const Problem& problem, const AffineTerms& terms, std::span<const double> centre) {
  std::vector<Instance> instances(std::max({terms.loads.size(), terms.lifts.size(), std::size_t{1}}),
                                  {.point = centre, .is_term = true});
  for (std::size_t k = 0; k < terms.loads.size(); ++k) instances[k].loads = terms.loads[k].rules;
  for (std::size_t k = 0; k < terms.lifts.size(); ++k) instances[k].supports = terms.lifts[k].rules;
  return case_of(problem, std::move(instances));
}

template <class Rule>
DenseVector coefficients_of(const Problem& problem, const std::vector<AffineTerm<Rule>>& terms,
                            std::span<const double> point) {
  PointScope scope(point);
  DenseVector values(terms.size());
  for (Index k = 0; k < values.size(); ++k) values[k] = terms[k].coefficient(scope.values());
  if (!values.allFinite()) case_within_ranges(problem, point);  // It refuses, and names the line and the point.
  return values;
}

}  // namespace

FullOrder::Stack::Stack(const ScaledCase& problem, const std::shared_ptr<Backend>& backend,
                        const ReferenceOptions& options)
    : engine(backend, {.workspace_cap = problem.source().settings.workspace.value_or(unlimited)}),
      reference(problem.body(engine, element_rule(problem.source())), problem.elimination(), options),
      solver(reference, 1) {}

FullOrder::FullOrder(const Problem& problem, const AffineTerms& terms)
    : problem_(problem),
      terms_(terms),
      centre_(problem.centre()),
      term_case_(case_of_terms(problem, terms, centre_)),
      solved_(term_case_, Formulation::energy),
      scaled_(solved_.get()),
      reference_(coefficients_of(problem, terms.stiffness, centre_)) {
  if (!solved_.map().pins.empty()) refuse_free_body(problem);
  solved_.check_loads();
  const Case& solved = solved_.get();
  if (!solved.constraints.empty()) reactions_.emplace(solved);

  free_.resize(std::ssize(solved.mesh.nodes));
  for (Index dof = 0; dof < size(); ++dof) free_[dof] = scaled_.elimination()->is_held(dof) ? 0 : 1;
  loads_.resize(size(), std::ssize(terms.loads));
  for (Index k = 0; k < loads_.cols(); ++k) solved.forces.read(k, span_of(loads_.col(k)));
  lifts_.resize(size(), std::ssize(terms.lifts));
  for (Index k = 0; k < lifts_.cols(); ++k) solved.prescribed.read(k, span_of(lifts_.col(k)));
  read_moduli();
}

void FullOrder::read_moduli() {
  const Mesh& mesh = problem_.base.mesh;
  moduli_.resize(solved_.get().mesh.element_count(), reference_.size());
  PointScope scope(centre_);
  for (Index term = 0; term < moduli_.cols(); ++term) {
    std::vector<double> young(mesh.element_count());
    for (const MaterialRule& rule : terms_.stiffness[term].rules) {
      for (const Index element : rule.elements) {
        scope.set_position(centroid(mesh, element));
        young[element] = scope(rule.young, rule.origin);
      }
    }
    for (Index element = 0; element < moduli_.rows(); ++element)
      moduli_(element, term) = young[solved_.map().element_for(element)];
  }
  const std::vector<double>& at_rest = solved_.get().laws.moduli;
  if (!at_rest.empty()) moduli_.array().colwise() *= DenseVector::Map(at_rest.data(), moduli_.rows()).array();
}

MemoryPlan FullOrder::plan(const std::shared_ptr<Backend>& backend, const MemoryBudget& budget,
                           std::size_t host_bytes) {
  DenseVector young = moduli_ * reference_ / scaled_.units().modulus;
  const auto plan_with = [&](std::size_t factor_bytes) {
    stack_.emplace(scaled_, backend,
                   ReferenceOptions{.factor_bytes = factor_bytes,
                                    .applications = 300,
                                    .contrast = young.maxCoeff() / young.minCoeff(),
                                    .threads = problem_.base.settings.threads,
                                    .followed_young = span_of(young)});
    MemoryPlan plan = stack_->engine.fit();
    plan.setup_bytes = std::max(plan.setup_bytes, host_bytes);
    return plan;
  };
  return budget.fit_factor(problem_.base.name, plan_with(budget.limit() / 2), plan_with);
}

void FullOrder::prepare() {
  const DenseVector young = moduli_ * reference_ / scaled_.units().modulus;
  stack_->engine.bind();
  stack_->reference.factorise(span_of(young));
}

// The solver's mesh and moduli are scaled, and displacements are not. So its forces are in units of Units::force.

void FullOrder::upload(const DenseVector& young, const DenseVector& displacement) {
  write_vector(stack_->solver.samples().young, young / scaled_.units().modulus);
  write_vector(stack_->solver.samples().displacement, displacement);
}

DenseVector FullOrder::product(const DenseVector& young, const DenseVector& displacement) {
  upload(young, displacement);
  stack_->solver.recover();
  DenseVector forces(size());
  stack_->solver.fields().internal_force.read(span_of(forces));
  return scaled_.units().force() * forces;
}

DenseVector FullOrder::term_product(Index term, const DenseVector& displacement) {
  DenseVector forces = product(moduli_.col(term), displacement);
  if (!solved_.get().film.empty() && terms_.stiffness[term].coefficient != 1)
    forces -= product(DenseVector::Zero(moduli_.rows()), displacement);
  return forces;
}

DenseVector FullOrder::reactions(DenseVector forces) const {
  if (!reactions_) return forces - forces.cwiseProduct(free_);
  (*reactions_)(span_of(forces));
  return forces;
}

std::vector<double> FullOrder::corner_stresses(const DenseVector& young, const DenseVector& displacement) {
  upload(young, scaled_.units().stress() * displacement);
  const DerivedField& field = stack_->solver.fields().stresses.corner_stress;
  field.compute();
  return field.values().values();
}

FullOrder::Solution FullOrder::solve(const DenseVector& young, const DenseVector& forces, const DenseVector& prescribed,
                                     double tolerance) {
  DenseVector values(size() + 1);
  journal_->recall_or_solve({span_of(young), span_of(forces), span_of(prescribed), {&tolerance, 1}}, span_of(values),
                            [&] {
                              LinearSolver& solver = stack_->solver;
                              const double unit = scaled_.units().force();
                              upload(young, prescribed);
                              write_vector(solver.samples().forces, forces / unit);
                              write_vector(solver.samples().prescribed, prescribed);
                              solver.reset();
                              solver.converge(tolerance);
                              solver.samples().displacement.read(span_of(values.head(size())));
                              values[size()] = std::sqrt(unit) * solver.accuracy()[0].error;
                            });
  return {values.head(size()), values[size()]};
}

FullOrder::Solution FullOrder::solve_at(std::span<const double> point, double tolerance) {
  const DenseVector coefficients = coefficients_of(problem_, terms_.stiffness, point);
  if (!(coefficients.array() / reference_.array() > 0).all()) {
    refuse_to_reduce(
        fmt::format("{}: a term of a modulus is not positive at {}", problem_.base.name, problem_.text_of(point)));
  }
  return solve(moduli_ * coefficients, loads_ * coefficients_of(problem_, terms_.loads, point),
               lifts_ * coefficients_of(problem_, terms_.lifts, point), tolerance);
}

}  // namespace fempinn::detail
