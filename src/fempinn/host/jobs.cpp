#include <fempinn/host/jobs.hpp>

#include <fempinn/api/file_jobs.hpp>
#include <fempinn/case/scaled_case.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/io/kept_files.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::host {
namespace {

detail::FileJob file_job(const Job& job) { return {job.options, job.observer, {}, job.ranks, job.is_read_back}; }

}  // namespace

RunReport Job::run(Case problem) const { return file_job(*this).run(std::move(problem)); }
SolveReport Job::solve(Case problem) const { return file_job(*this).solve(std::move(problem)); }

SolveReport Job::predict(const Model& model, Case problem) const {
  return file_job(*this).predict(model, std::move(problem));
}

void check_log(const std::string& log, const Case& problem, const FileOptions& options) {
  const std::filesystem::path output = detail::output_path(problem, options, "results");
  detail::check_distinct(log, detail::training_sources(problem));
  detail::check_distinct(output, {&log, 1}, "the log");
  detail::check_distinct(detail::checkpoint_path(output), {&log, 1}, "the log");
}

void choose_for_prediction(ChosenSettings chosen, Model& model, const std::string& model_name, Case& problem) {
  detail::choose_for_prediction(chosen, model, model_name, problem);
}

void warn_of_idle_settings(ChosenSettings chosen, std::string_view command, const Observer& observer) {
  detail::warn_of_idle_settings(chosen, command, observer);
}

ElementKind element_of(const Case& problem) { return detail::element_rule(problem).kind; }

std::array<double, 3> total_load(const Case& problem) {
  std::array<double, 3> total{};
  std::vector<double> forces(problem.forces.size()), pressure(problem.pressure.size());
  if (problem.forces) problem.forces.read(0, forces);
  for (const Index dof : detail::generalised_dofs(problem.mesh, problem.constraints)) {
    if (problem.forces) forces[dof] = 0;
  }
  for (std::size_t i = 0; i < forces.size(); ++i) total[i % 3] += forces[i];
  if (problem.pressure) problem.pressure.read(0, pressure);
  for (detail::Face face = 0; face < std::ssize(pressure); ++face) {
    const std::array area = detail::inward_area(problem.mesh, face);
    for (int axis = 0; axis < 3; ++axis) total[axis] += pressure[face] * area[axis];
  }
  return total;
}

}  // namespace fempinn::host
