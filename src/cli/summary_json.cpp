#include <cli/summary.hpp>

#include <nlohmann/json.hpp>

#include <fempinn/host.hpp>

namespace fempinn::cli {
namespace {

using Json = nlohmann::json;

class JsonSummary {
 public:
  void operator()(const PlanReport& plan) {
    add_plan(plan);
    for (const std::string& note : plan.notes) object["notes"].push_back(note);
    Json& tensors = object["tensors"] = Json::array();
    for (const PlannedTensor& tensor : plan.memory.tensors) {
      Json& entry = tensors.emplace_back();
      entry["name"] = tensor.name;
      entry["role"] = name_of(tensor.role);
      entry["shape"] = std::vector<Index>(tensor.type.shape.begin(), tensor.type.shape.end());
      entry["dtype"] = name_of(tensor.type.dtype);
      entry["offset"] = tensor.offset;
      entry["bytes"] = tensor.bytes;
      entry["program"] = tensor.program.empty() ? Json() : Json(tensor.program);
      entry["first"] = tensor.first;
      entry["last"] = tensor.last;
    }
  }

  void operator()(const RunReport& run) {
    add_plan(run.plan);
    add_failures(run.failed_samples);
    object["steps"] = run.steps;
    object["resumed_steps"] = run.plan.resumed_steps;
    object["ranks"] = run.plan.ranks;
    object["step_ms"] = run.step_ms;
    object["loss"] = run.loss;
    object["training_seconds"] = run.training_seconds;
    object["peak_resident_bytes"] = host::peak_resident_bytes();
    object["break_even_samples"] = break_even_samples(run) ? Json(*break_even_samples(run)) : Json();
    object["samples_written"] = run.samples_written;
    object["samples_were_held_out"] = run.samples_were_held_out;
    if (run.residual) object["residual"] = *run.residual;
    add_findings(run.findings, run.reactions);
    if (run.inverse) {
      object["noise"] = run.inverse->noise;
      object["regularization"] = run.inverse->regularization;
      object["young_range"] = std::array{run.inverse->least_young, run.inverse->largest_young};
      object["young_uncertainty_range"] = std::array{run.inverse->least_uncertainty, run.inverse->largest_uncertainty};
      object["is_uniform"] = run.inverse->is_uniform;
      if (run.inverse->poisson) object["poisson"] = *run.inverse->poisson;
    }
    for (const MethodFigures& method : run.methods) {
      Json& entry = object["methods"].emplace_back();
      entry["method"] = method.method;
      entry[method.is_estimate ? "error_estimate" : "error_bound"] = method.error_bound;
      entry["seconds_per_sample"] = method.seconds_per_sample;
    }
  }

  void operator()(const SolveReport& solve) {
    add_failures(solve.failed_samples);
    object["device"] = solve.device;
    object["unknowns"] = solve.unknowns;
    object["iterations"] = solve.iterations;
    object["seconds"] = solve.seconds;
    object["arena_bytes"] = solve.arena_bytes;
    object["peak_resident_bytes"] = host::peak_resident_bytes();
    if (solve.residual) object["residual"] = *solve.residual;
    if (solve.error_bound) object["error_bound"] = *solve.error_bound;
    if (solve.newton) {
      object["residual"] = solve.newton->residual;
      object["error_estimate"] = solve.newton->error_estimate;
      object["load_steps"] = solve.newton->load_steps;
      object["mean_iterations"] = solve.newton->mean_iterations;
      object["mean_linear_iterations"] = solve.newton->mean_linear_iterations;
    }
    add_findings(solve.findings, solve.reactions);
    if (!solve.error_bound && !solve.newton) return;
    const auto total = [&](const std::array<double, 3>& sum) {
      return is_of_heat(solve.findings) ? Json(sum[0]) : Json(sum);
    };
    object["total_load"] = total(solve.total_load);
    object["total_reaction"] = total(solve.total_reaction);
  }

  void operator()(const ReductionReport& reduction) {
    object["settings"] = {{"formulation", "reduced"}, {"tolerance", reduction.tolerance}};
    object["device"] = reduction.device;
    object["unknowns"] = reduction.unknowns;
    object["modes"] = reduction.modes;
    object[reduction.errors_are_estimates ? "error_estimate" : "error_bound"] = reduction.error;
    object["solved_share"] = reduction.solved_share;
    object["training_seconds"] = reduction.training_seconds;
    object["methods"].push_back({{"method", "reduced"}, {"seconds_per_sample", reduction.predict_seconds}});
    object["methods"].push_back({{"method", "solve"}, {"seconds_per_sample", reduction.solve_seconds}});
    object["break_even_samples"] = reduction.break_even_samples ? Json(*reduction.break_even_samples) : Json();
    object["predicted_peak_bytes"] = reduction.predicted_peak_bytes;
    object["peak_resident_bytes"] = host::peak_resident_bytes();
  }

  void operator()(const TableReport& table) {
    add_failures(table.failed_samples);
    object["solved_samples"] = table.solved_points;
    object[table.errors_are_estimates ? "error_estimate" : "error_bound"] = table.largest_error;
    object["seconds"] = table.seconds;
    object["peak_resident_bytes"] = host::peak_resident_bytes();
    for (const auto& [name, least, largest] : table.outputs)
      object["outputs"][name] = {{"min", least}, {"max", largest}};
  }

  void operator()(const Homogenization& cell) {
    if (cell.voxels > 0) object["voxels"] = cell.voxels;
    if (cell.predicted_peak_bytes > 0) object["predicted_peak_bytes"] = cell.predicted_peak_bytes;
    if (cell.samples.empty()) return;
    const EffectiveTensor& first = cell.samples[0];
    const auto rows = [&](const std::vector<double>& values) {
      Json matrix;
      for (auto row = values.begin(); row != values.end(); row += first.size)
        matrix.push_back(std::vector(row, row + first.size));
      return matrix;
    };
    const std::string name = cell.unknown == Unknown::scalar ? "conductivity" : "stiffness";
    object[name] = rows(first.value);
    object[name + "_lower"] = rows(first.lower);
    object[name + "_upper"] = rows(first.upper);
    if (!first.young.empty())
      object["engineering_constants"] = {{"young", first.young}, {"poisson", first.poisson}, {"shear", first.shear}};
    object["phases"] = Json::array();
    for (std::size_t k = 0; k < first.phases.size(); ++k) {
      const EffectiveTensor::Phase& phase = first.phases[k];
      object["phases"].push_back({{"name", cell.phase_names[k]},
                                  {"fraction", phase.fraction},
                                  {"strain", rows(phase.strain)},
                                  {"stress", rows(phase.stress)}});
    }
    object["gap"] = std::ranges::max(cell.samples, {}, &EffectiveTensor::gap).gap;
    object["iterations"] = first.iterations;
    object["samples"] = cell.samples.size();
    add_failures(cell.failed_samples);
    object["seconds"] = cell.seconds;
    object["peak_resident_bytes"] = cell.peak_resident_bytes;
  }

  void operator()(const PathFollowed& path) { object["steps"] = path.steps; }

  void operator()(const Calibration& calibration) {
    object["measurements"] = calibration.measurements;
    object["residual"] = calibration.residual;
    for (const auto& [name, value, error] : calibration.parameters) {
      object["parameters"][name] = {{"value", value}, {"standard_error", error ? Json(*error) : Json()}};
    }
  }

  void operator()(const SelftestReport& selftest) {
    object["device"] = selftest.device;
    object["device_description"] = selftest.device_description;
    object["failures"] = selftest.failures();
    for (const OperationCheck& check : selftest.checks) {
      Json& entry = object["checks"].emplace_back();
      entry["name"] = check.name;
      entry["value_error"] = check.value_error;
      entry["gradient_error"] = check.gradient_error;
      entry["finite_difference_error"] = check.finite_difference_error;
      if (!check.fault.empty()) entry["fault"] = check.fault;
    }
  }

  void operator()(const CaseWritten& written) {
    if (written.element) object["element"] = name_of(*written.element);
    object["total_load"] = written.total_load;
  }

  void operator()(const FieldsExported& exported) { object["samples"] = exported.samples; }

  void operator()(const DeviceDescribed& device) { object = Json::parse(device.json); }

  void operator()(const std::vector<ExampleDescription>& examples) {
    for (const ExampleDescription& example : examples) object["examples"][example.name] = example.summary;
  }

  Json object = Json::object();

 private:
  void add_failures(const std::vector<FailedSample>& failures) {
    Json& numbers = object["failed_samples"] = Json::array();
    for (const FailedSample& failed : failures) numbers.push_back(failed.sample);
  }

  void add_findings(const Findings& findings, const std::vector<SupportReaction>& reactions) {
    const auto add = [&](const std::string& name, const std::optional<Finding>& found, const char* item) {
      if (!found) return;
      object[name] = found->value;
      object[name + "_at"] = {{item, found->id}, {"position", found->position}, {"sample", found->sample}};
    };
    if (findings.discretization_estimate) object["discretization_estimate"] = *findings.discretization_estimate;
    add("max_displacement", findings.max_displacement, "node");
    add("max_von_mises", findings.max_von_mises, "node");
    add("min_temperature", findings.min_temperature, "node");
    add("max_temperature", findings.max_temperature, "node");
    add("least_scaled_jacobian", findings.distorted_element, "element");
    add("lone_peak", findings.lone_peak, "element");
    for (const SupportReaction& support : reactions) {
      object["reactions"].push_back(
          {{"support", support.name},
           is_of_heat(findings) ? Json{"heat", support.force[0]} : Json{"force", support.force}});
    }
  }

  void add_plan(const PlanReport& plan) {
    object["device"] = plan.device;
    object["device_description"] = plan.device_description;
    object["parameters"] = plan.parameters;
    object["arena_bytes"] = plan.memory.arena_bytes;
    object["lower_bound_bytes"] = plan.memory.lower_bound_bytes;
    object["workspace_bytes"] = plan.memory.workspace_bytes;
    object["predicted_peak_bytes"] = plan.predicted_peak_bytes;
    object["predicted_host_bytes"] = plan.device == "cpu" ? plan.predicted_peak_bytes : plan.predicted_host_bytes;
    object["budget_bytes"] = plan.budget_bytes;
    object["batch_parts"] = plan.batch_parts;
    object["recomputed_calls"] = plan.memory.recomputed_calls;
    object["streams_samples"] = plan.streams_samples;
    for (int role = 0; role < role_count; ++role) {
      object["bytes_by_role"][name_of(static_cast<Role>(role))] = plan.memory.bytes_by_role[role];
    }
    for (const auto& [name, text] : plan.settings.chosen()) {
      const Json value = Json::parse(text, nullptr, false);
      object["settings"][name] = value.is_number() || value.is_boolean() ? value : Json(text);
    }
  }
};

}  // namespace

std::string summary_json(const Summary& summary, const std::vector<std::string>& notes,
                         const std::vector<std::string>& warnings) {
  JsonSummary out;
  out.object["notes"] = notes;
  out.object["warnings"] = warnings;
  if (summary.size) {
    out.object["nodes"] = summary.size->nodes;
    out.object["elements"] = summary.size->elements;
    out.object["samples"] = summary.size->samples;
  }
  if (!summary.output.empty()) out.object["output"] = summary.output;
  std::visit(out, summary.report);
  return out.object.dump(-1, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace fempinn::cli
