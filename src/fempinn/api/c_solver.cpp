#include <fempinn/api/c_fields.hpp>
#include <fempinn/api/c_status.hpp>
#include <fempinn/api/solver.hpp>
#include <fempinn/io/case_file.hpp>
#include <fempinn/mesh/cells/cell.hpp>

struct fempinn_solver {
  fempinn::Solver solver;
  fempinn::detail::CFields fields;
};

namespace fempinn::detail {
namespace {

fempinn_solver* new_solver(Case problem, const fempinn_options& options) {
  if (options.device != FEMPINN_DEVICE_AUTO) problem.settings.device = device_of(options);
  if (options.threads != 0) problem.settings.threads = options.threads;
  Solver solver(problem, {.warning = warning_of(options)}, resources_of(options));
  CFields fields(
      solver.mesh(),
      {.is_solver = true, .is_linear = solver.is_linear(), .is_scalar = solver.unknown() == Unknown::scalar});
  return new fempinn_solver{std::move(solver), std::move(fields)};
}

Case case_of_body(const fempinn_body& body) {
  constexpr Index most = std::numeric_limits<std::int32_t>::max();
  if (body.node_count < 1 || body.node_count > most || body.element_count < 1 || body.element_count > most)
    refuse("the body has {} nodes and {} elements", body.node_count, body.element_count);
  if (body.width < 4 || body.width > most_cell_nodes)
    refuse("the body's width is {}, and a cell has 4 to {} nodes", body.width, most_cell_nodes);
  if (body.index_base != 0 && body.index_base != 1) refuse("the body's index_base is {}, not 0 or 1", body.index_base);
  const Index unknowns = (body.poisson ? 3 : 1) * body.node_count;
  Case problem{.name = "the body", .mesh = {.index_base = body.index_base, .width = body.width}};
  problem.mesh.nodes.assign(&not_null(body.nodes, "nodes"), body.nodes + 3 * body.node_count);
  for (const std::int32_t node : std::span(&not_null(body.elements, "elements"), body.width * body.element_count))
    problem.mesh.elements.push_back(std::max(node, -2) - body.index_base);
  for (const std::int32_t flag : std::span(&not_null(body.fixed, "fixed"), unknowns))
    problem.fixed.push_back(flag != 0 ? 1 : 0);
  problem.young = SampleField(std::vector<double>(body.element_count, 1));
  if (body.poisson) problem.poisson.assign(body.poisson, body.poisson + body.element_count);
  problem.unknown = body.poisson ? Unknown::displacement : Unknown::scalar;
  return problem;
}

}  // namespace
}  // namespace fempinn::detail

int fempinn_solver_open(const char* path, const fempinn_options* options, fempinn_solver** solver) {
  using namespace fempinn::detail;
  return status_of([&] {
    not_null(solver, "the place for the handle") = nullptr;
    const fempinn_options given = checked_options(options);
    *solver = new_solver(fempinn::read_case(&not_null(path, "the path"), {given.allow_external_files != 0}), given);
  });
}

int fempinn_solver_create(const fempinn_body* body, const fempinn_options* options, fempinn_solver** solver) {
  using namespace fempinn::detail;
  return status_of([&] {
    not_null(solver, "the place for the handle") = nullptr;
    *solver = new_solver(case_of_body(not_null(body, "the body")), checked_options(options));
  });
}

void fempinn_solver_close(fempinn_solver* solver) { delete solver; }

int64_t fempinn_solver_count(const fempinn_solver* solver, int field) {
  using namespace fempinn::detail;
  int64_t count = 0;
  status_of([&] { count = not_null(solver, "the handle").fields.count(field); });
  return count;
}

int fempinn_solver_set(fempinn_solver* solver, int field, const double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] { not_null(solver, "the handle").fields.set(field, values, count); });
}

int fempinn_solver_solve(fempinn_solver* solver, double tolerance) {
  using namespace fempinn::detail;
  return status_of([&] {
    CFields& fields = not_null(solver, "the handle").fields;
    fields.result = nullptr;
    fields.result = &solver->solver.solve(fields.sample(), tolerance_of(tolerance));
  });
}

int fempinn_solver_get(const fempinn_solver* solver, int field, double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] { not_null(solver, "the handle").fields.get(field, values, count); });
}
