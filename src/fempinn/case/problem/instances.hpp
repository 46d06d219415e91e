// Makes a case of a problem, at given values of its parameters.
#pragma once

#include <functional>
#include <utility>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/case/problem/problem.hpp>

namespace fempinn::detail {

/// The values of one load that are not zero, by their positions in Case::forces or in Case::pressure.
struct SparseLoad {
  SampleField Case::*field;
  std::vector<std::pair<Index, double>> values;
};

/// One sample: a point, with the supports and loads that act there. All three are borrowed.
struct Instance {
  std::span<const double> point;
  std::span<const SupportRule> supports;
  std::span<const LoadRule> loads;
  /// Whether these are one term of a sum. The parts of two supports then need not agree, and the last one counts.
  bool is_term = false;

  static Instance of(const Problem& problem, std::span<const double> point) {
    return {point, problem.supports, problem.loads};
  }
};

/// A case with a sample for each instance, and with the shape and Poisson's ratios of the first. If there are several,
/// it borrows the problem, and makes each sample when that is read. `vary` may then change it, given the first's loads.
Case case_of(const Problem& problem, std::vector<Instance> instances,
             const std::function<void(std::vector<SparseLoad>, Case&)>& vary = {});

/// The case at one point. A refusal starts with what the point is `called`, and its values.
Case case_at(const Problem& problem, std::span<const double> point, const std::string& called);

Point face_centre(const Mesh& mesh, Face face);

/// The nodal forces of one load on `shaped`. Its expressions take their positions from `as_read`.
NodalLoads integrate_load(const LoadRule& rule, std::span<const double> point, const Mesh& as_read, const Mesh& shaped);

/// The mesh with its nodes where the shape moves them.
Mesh shaped_mesh(const Problem& problem, std::span<const double> point);

/// Refuses constants that have no meaning.
void check_elastic_constants(double young, double poisson, const std::string& place);

}  // namespace fempinn::detail
