// The tables that a parametric problem reads and writes.
#pragma once

#include <fempinn/parametric/point_solver.hpp>

namespace fempinn::detail {

/// A row for each experiment.
struct Experiments {
  std::vector<bool> has_parameter;
  std::vector<double> points;   ///< [rows, parameters], with NaN for a parameter that has no column.
  std::vector<double> outputs;  ///< [rows, outputs], with NaN for one that was not measured.
};

/// A table of answers can be read back, so it may have the columns of one.
Experiments read_experiments(const Problem& problem, const std::filesystem::path& path);
/// [rows, parameters]. It refuses a table that lacks a parameter.
std::vector<double> read_points(const Problem& problem, const std::filesystem::path& path);

void write_answers(std::ostream& stream, const Problem& problem, PointRows points, const Answers& answers,
                   bool errors_are_estimates);

}  // namespace fempinn::detail
