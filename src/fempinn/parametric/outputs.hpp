#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/results.hpp>

namespace fempinn::detail {

/// Computes a problem's outputs from the nodal fields of a result, of which it reads only the nodes that they select.
class Outputs {
 public:
  /// The problem is borrowed. Areas and volumes are those of `shaped`, its mesh at some point.
  Outputs(const Problem& problem, const Mesh& shaped);

  /// The names of the fields that it reads.
  static std::vector<std::string> fields_of(const Problem& problem);
  /// The nodes at which it reads any of the variables from `first` to the one before `end`, in ascending order.
  std::vector<std::int32_t> nodes_for(int first, int end) const;

  /// `scope` has the point. It allocates nothing.
  void evaluate(const SampleResult& result, PointScope& scope, std::span<double> values) const;

 private:
  struct Probe {
    const OutputRule* rule;
    std::vector<std::int32_t> nodes;
    std::vector<double> weights;
    std::vector<int> variables;  ///< Those of the position and the results that the rule's value uses.
  };

  double variable_at(const SampleResult& result, int variable, Index node) const;
  double evaluate(const Probe& probe, const SampleResult& result, std::span<double> variables) const;

  const Mesh& mesh_;
  std::vector<Probe> probes_;
};

}  // namespace fempinn::detail
