#include <cli/summary.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>

#include <fmt/core.h>

#include <cli/console.hpp>
#include <fempinn/host.hpp>

namespace fempinn::cli {
namespace {

using host::bytes_text;
using host::counted;
using host::vector_text;

std::string bound_text(double bound) {
  return bound >= 1e-4 && bound < 9.99 ? fmt::format("{:.3g}%", 100 * bound) : fmt::format("{:.2e}", bound);
}

/// A component far below the largest reaction of any support is only the solver's error, and is shown as 0.
std::string reaction_text(std::array<double, 3> force, const std::vector<SupportReaction>& supports, bool is_heat) {
  double largest = 0;
  for (const SupportReaction& support : supports) {
    for (const double component : support.force) largest = std::max(largest, std::abs(component));
  }
  std::replace_if(
      force.begin(), force.end(), [&](double part) { return std::abs(part) < 1e-7 * largest; }, 0.0);
  return is_heat ? fmt::format("{:.6g}", force[0]) : vector_text(force);
}

class TextSummary {
 public:
  template <class... Values>
  void line(fmt::format_string<Values...> format, Values&&... values) {
    text += fmt::vformat(format, fmt::make_format_args(values...)) + "\n";
  }
  void row(const char* label, const std::string& value) { line("{:<19}{}", label, value); }

  void operator()(const PlanReport& plan) {
    describe_training(plan);
    row("Device", fmt::format("{} ({})", plan.device, plan.device_description));
    add_roles(plan.memory);
    add_largest_tensors(plan.memory);
    line("");
    row("Largest workspace", bytes_text(plan.memory.workspace_bytes));
    if (plan.batch_parts > 1) row("Batch", fmt::format("in {} parts", plan.batch_parts));
    if (plan.settings.formulation != Formulation::reduced)
      row("Samples", plan.streams_samples ? "streamed from the case" : "held in memory");
    row("Predicted peak",
        fmt::format("{}, of a budget of {}", bytes_text(plan.predicted_peak_bytes), bytes_text(plan.budget_bytes)));
    if (plan.device != "cpu") row("On the host", bytes_text(plan.predicted_host_bytes));
    for (const std::string& note : plan.notes) line("note: {}", note);
  }

  void operator()(const RunReport& run) {
    const PlanReport& plan = run.plan;
    describe_training(plan);
    if (run.steps > 0) {
      row("Trained",
          fmt::format("{} in {} on {}, {} a step; last loss {:.4e}", counted(run.steps, "step"),
                      duration_text(run.training_seconds), plan.device, duration_text(run.step_ms / 1e3), run.loss));
    }
    row("Peak memory",
        plan.device == "cpu"
            ? fmt::format("{}, of {} predicted", bytes_text(host::peak_resident_bytes()),
                          bytes_text(plan.predicted_peak_bytes))
            : fmt::format("{} predicted on the GPU; {} on the host", bytes_text(plan.predicted_peak_bytes),
                          bytes_text(host::peak_resident_bytes())));
    const std::string samples =
        counted(run.samples_written, run.samples_were_held_out ? "held-out sample" : "training sample");
    if (run.residual) row("Force residual", fmt::format("{:.4g} of the applied forces, on {}", *run.residual, samples));
    if (run.inverse) describe_inversion(*run.inverse, plan.settings);
    add_findings(run.findings, run.samples_written > 1 || run.samples_were_held_out);
    add_reactions(run.reactions, " in the first sample written");
    if (run.methods.empty()) return;
    line("\n{:<28}{:>14}{:>16}", "Mean of " + samples, run.methods[0].is_estimate ? "error estimate" : "error bound",
         "time a sample");
    for (const MethodFigures& method : run.methods) {
      line("  {:<26}{:>14}{:>16}", method.method, bound_text(method.error_bound),
           duration_text(method.seconds_per_sample));
    }
    line("");
    if (run.steps > 0) add_break_even(break_even_samples(run), "sample");
  }

  void operator()(const SolveReport& solve) {
    row("Computed", fmt::format("{} of {} unknowns in {} on {}", counted(solve.samples, "sample"), solve.unknowns,
                                duration_text(solve.seconds), solve.device));
    if (solve.newton) {
      add_newton(solve, *solve.newton);
    } else if (solve.iterations > 0) {
      row("Iterations", fmt::format("at most {}", solve.iterations));
    }
    if (solve.residual) row("Force residual", fmt::format("{:.4g} of the applied forces", *solve.residual));
    if (solve.error_bound) {
      row("Error bound",
          fmt::format("at most {} from the exact solution on this mesh", bound_text(*solve.error_bound)));
    }
    add_findings(solve.findings, solve.samples > 1);
    if (solve.error_bound || solve.newton) add_totals(solve);
  }

  void operator()(const ReductionReport& reduction) {
    row("Model",
        fmt::format("reduced: {} for {}", counted(reduction.modes, "mode"), counted(reduction.unknowns, "unknown")));
    row("Training", fmt::format("{} on the {}", duration_text(reduction.training_seconds),
                                reduction.device == "cpu" ? "CPU" : "GPU"));
    if (reduction.solved_share < 1) {
      row(reduction.errors_are_estimates ? "Error estimate" : "Error bound",
          fmt::format("at most {} at the fresh points that it answers, for a tolerance of {}",
                      bound_text(std::min(reduction.error, reduction.tolerance)), bound_text(reduction.tolerance)));
    }
    if (reduction.solved_share > 0)
      row("By the solver", fmt::format("{:.3g}% of the fresh points", 100 * reduction.solved_share));
    row("A point takes", fmt::format("{}, and {} by solve", duration_text(reduction.predict_seconds),
                                     duration_text(reduction.solve_seconds)));
    add_break_even(reduction.break_even_samples, "point");
    row("Peak memory", bytes_text(host::peak_resident_bytes()));
  }

  void operator()(const TableReport& table) {
    row("By the solver", fmt::format("{} of {}", table.solved_points, counted(table.points, "point")));
    row(table.errors_are_estimates ? "Error estimate" : "Error bound", "at most " + bound_text(table.largest_error));
    row("Time", duration_text(table.seconds));
    for (const auto& [name, least, largest] : table.outputs) {
      line("  {:<16} {:.6g}{}", name, least, least < largest ? fmt::format(" to {:.6g}", largest) : "");
    }
  }

  void operator()(const Homogenization& cell) {
    if (cell.voxels > 0) row("Cell", counted(cell.voxels, "voxel"));
    if (cell.samples.empty()) return row("Predicted peak", bytes_text(cell.predicted_peak_bytes) + " for homogenize");
    const EffectiveTensor& first = cell.samples[0];
    row("Computed", fmt::format("{} in {:.3g} s", counted(std::ssize(cell.samples), "sample"), cell.seconds));
    row("Gap of the bounds", fmt::format("at most {:.2e} of the exact tensor on this mesh",
                                         std::ranges::max(cell.samples, {}, &EffectiveTensor::gap).gap));
    line("\n{}{}", cell.unknown == Unknown::scalar ? "Conductivity (x, y, z)" : "Stiffness (xx, yy, zz, xy, yz, xz)",
         cell.samples.size() > 1 ? " of sample 0" : "");
    for (int k = 0; k < first.size * first.size; ++k)
      text += fmt::format("{:>14.7g}{}", first.value[k], (k + 1) % first.size == 0 ? "\n" : "");
    line("");
    const auto add_three = [&](const char* label, const std::vector<double>& values) {
      if (!values.empty()) row(label, fmt::format("{:.6g}, {:.6g}, {:.6g}", values[0], values[1], values[2]));
    };
    add_three("E1, E2, E3", first.young);
    add_three("nu12, nu13, nu23", first.poisson);
    add_three("G12, G13, G23", first.shear);
    for (std::size_t k = 0; k < std::min<std::size_t>(first.phases.size(), 12); ++k)
      row(k == 0 ? "Phases" : "",
          fmt::format("{}: {:.4g}% of the volume", cell.phase_names[k], 100 * first.phases[k].fraction));
  }

  void operator()(const PathFollowed& path) { row("Computed", counted(path.steps, "step")); }

  void operator()(const Calibration& calibration) {
    row("Measurements", fmt::format("{}, fitted to {}", calibration.measurements, bound_text(calibration.residual)));
    for (const auto& [name, value, error] : calibration.parameters) {
      line("  {:<16} {:.6g}{}", name, value,
           error ? fmt::format(" +- {:.2g}", *error) : ", but the measurements do not determine it");
    }
  }

  void add_break_even(std::optional<double> count, const char* noun) {
    row("Training pays",
        count ? "after " + counted(static_cast<Index>(std::min(*count, 1e18)), noun) : "never: solve is as fast");
  }

  void operator()(const SelftestReport& selftest) {
    std::size_t width = 9;
    for (const OperationCheck& check : selftest.checks) width = std::max(width, check.name.size());
    line("{:<{}}{:>10}{:>10}{:>13}", "Operation", width, "value", "gradient", "differences");
    for (const OperationCheck& check : selftest.checks) {
      line("{:<{}}{:>10.1e}{:>10.1e}{:>13.1e}  {}", check.name, width, check.value_error, check.gradient_error,
           check.finite_difference_error, check.fault.empty() ? "ok" : "FAILED: " + check.fault);
    }
    line("{} of {} checks passed on {} ({})", std::ssize(selftest.checks) - selftest.failures(), selftest.checks.size(),
         selftest.device, selftest.device_description);
  }

  void operator()(const CaseWritten& written) {
    if (!written.element) return;
    row("Element", name_of(*written.element));
    row("Total load", vector_text(written.total_load));
  }

  void operator()(const FieldsExported& exported) { row("Exported", counted(exported.samples, "sample")); }

  void operator()(const DeviceDescribed& device) { line("{}", device.json); }

  void operator()(const std::vector<ExampleDescription>& examples) {
    for (const ExampleDescription& example : examples) line("{:<13}{}", example.name, example.summary);
  }

  std::string text;

 private:
  bool is_heat_ = false;

  void add_newton(const SolveReport& solve, const NewtonReport& newton) {
    if (solve.iterations > 0) {
      row("Newton iterations",
          fmt::format("at most {} in {}; {:.3g} on average, with {:.0f} of conjugate gradients", solve.iterations,
                      counted(newton.load_steps, "load step"), newton.mean_iterations, newton.mean_linear_iterations));
    }
    row("Relative residual", fmt::format("at most {:.2e}", newton.residual));
    row("Error estimate", fmt::format("{} in the worst sample; it is not a bound", bound_text(newton.error_estimate)));
  }

  void add_totals(const SolveReport& solve) {
    const char* which = solve.samples > 1 ? " in sample 0" : "";
    if (!is_heat_) row("Total load", vector_text(solve.total_load) + which);
    row(is_heat_ ? "Heat from supports" : "Total reaction",
        reaction_text(solve.total_reaction, solve.reactions, is_heat_) + which);
    add_reactions(solve.reactions, which);
  }

  void add_findings(const Findings& findings, bool names_samples) {
    const auto place = [](const char* item, const Finding& found) {
      return fmt::format("{} {} at {}", item, found.id, vector_text(found.position));
    };
    const auto add_largest = [&](const char* label, const std::optional<Finding>& found) {
      if (!found) return;
      row(label, fmt::format("{:.6g}, {}{}", found->value, place("node", *found),
                             names_samples ? fmt::format(" in sample {}", found->sample) : ""));
    };
    if (const auto& estimate = findings.discretization_estimate) {
      row("Mesh error", fmt::format("about {:.3g}%{}: an estimate of the discretisation error, not a bound",
                                    std::round(1e5 * *estimate) / 1e3, names_samples ? " in the worst sample" : ""));
    }
    is_heat_ = is_of_heat(findings);
    add_largest("Min temperature", findings.min_temperature);
    add_largest("Max temperature", findings.max_temperature);
    add_largest("Max displacement", findings.max_displacement);
    add_largest("Max von Mises", findings.max_von_mises);
    if (const auto& peak = findings.lone_peak) {
      row("Lone peak", fmt::format("{}: the stress around the peak is {:.0f}% of it, so the mesh does not resolve it",
                                   place("element", *peak), 100 * peak->value));
    }
    if (const auto& worst = findings.distorted_element) {
      row("Worst element", fmt::format("{} is badly shaped: its scaled Jacobian is {:.2g}, and a brick's is 1",
                                       place("element", *worst), worst->value));
    }
  }

  void add_reactions(const std::vector<SupportReaction>& reactions, const char* which) {
    constexpr std::size_t most_listed = 12;
    for (std::size_t k = 0; k < std::min(reactions.size(), most_listed); ++k) {
      row(k == 0 ? "Reactions" : "",
          fmt::format("{}: {}{}", reactions[k].name, reaction_text(reactions[k].force, reactions, is_heat_),
                      k == 0 ? which : ""));
    }
    if (reactions.size() > most_listed) {
      row("", fmt::format("and {} more, which --json lists", reactions.size() - most_listed));
    }
  }

  void describe_training(const PlanReport& plan) {
    const Settings& settings = plan.settings;
    std::string method = name_of(settings.formulation.value_or(Formulation::energy));
    if (settings.formulation == Formulation::energy && settings.stages)
      method += " in " + counted(*settings.stages, "stage");
    if (settings.element) method += fmt::format(", {} elements", name_of(*settings.element));
    row("Formulation", method);
    if (!settings.optimizer || plan.parameters == 0) return;
    const std::string optimizer =
        name_of(*settings.optimizer) + (settings.batch ? fmt::format(", batch {}", *settings.batch) : "");
    if (!settings.network)
      return row("Unknowns", fmt::format("{}; {}", counted(plan.parameters, "element value"), optimizer));
    if (settings.network == NetworkKind::custom)
      return row("Network", fmt::format("custom: {} parameters; {}", plan.parameters, optimizer));
    row("Network", fmt::format("{}, {} channels, depth {}: {} parameters; {}", name_of(*settings.network),
                               settings.channels.value_or(0), settings.depth.value_or(0), plan.parameters, optimizer));
  }

  void describe_inversion(const InverseFigures& found, const Settings& settings) {
    double least = found.noise[0], most = least;
    for (const double noise : found.noise) {
      least = std::fmin(least, noise);
      most = std::fmax(most, noise);
    }
    row("Noise", bound_text(least) + (most > least ? " to " + bound_text(most) : "") + " of the measurements");
    if (found.is_uniform) {
      row("Young's modulus", fmt::format("{:.4g} everywhere: a uniform body leaves only noise", found.least_young));
    } else {
      row("Regularization",
          fmt::format("{:.3g}, {}", found.regularization, settings.regularization ? "as set" : "from the noise"));
      row("Young's modulus", fmt::format("{:.4g} to {:.4g}", found.least_young, found.largest_young));
    }
    row("Poisson's ratio", found.poisson ? fmt::format("{:.4g}, fitted", *found.poisson) : "as given");
    row("Uncertainty", bound_text(found.least_uncertainty) + " to " + bound_text(found.largest_uncertainty) +
                           " of one element's modulus, if all else were known");
  }

  void add_roles(const MemoryPlan& memory) {
    const auto share = [&](const char* name, std::size_t bytes) {
      line("  {:<17}{:>10}{:>6.0f}%", name, bytes_text(bytes),
           100 * static_cast<double>(bytes) / static_cast<double>(std::max<std::size_t>(memory.arena_bytes, 1)));
    };
    line("\nThe arena at its fullest");
    for (int role = 0; role < role_count; ++role) share(name_of(static_cast<Role>(role)), memory.bytes_by_role[role]);
    share("gaps", memory.arena_bytes - memory.lower_bound_bytes);
    share("total", memory.arena_bytes);
  }

  void add_largest_tensors(const MemoryPlan& memory) {
    const std::vector<PlannedTensor> tensors = memory.largest(10);
    std::size_t width = 0;
    for (const PlannedTensor& tensor : tensors) width = std::max(width, tensor.name.size());
    line("\nThe largest tensors");
    for (const PlannedTensor& tensor : tensors) {
      const TensorType& type = tensor.type;
      line("  {:<{}}{:>11}  {:<12}{}", tensor.name, width, bytes_text(tensor.bytes), name_of(tensor.role),
           tensor.role == Role::workspace ? "" : fmt::format(" {} {}", name_of(type.dtype), type.shape.text()));
    }
  }
};

}  // namespace

std::string summary_text(const Summary& summary) {
  TextSummary out;
  if (summary.size) {
    out.row("Case", fmt::format("{}, {}, {}", counted(summary.size->nodes, "node"),
                                counted(summary.size->elements, "element"), counted(summary.size->samples, "sample")));
  }
  std::visit(out, summary.report);
  if (!summary.output.empty()) out.row("Wrote", summary.output);
  return out.text;
}

}  // namespace fempinn::cli
