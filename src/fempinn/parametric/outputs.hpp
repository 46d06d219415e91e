#pragma once

#include <memory>

#include <fempinn/case/nodal_loads.hpp>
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

  /// The same as degrees of freedom, for the vector whose variables start at `first`.
  std::vector<std::int32_t> dofs_for(int first) const;

  /// Takes the areas and volumes at another point. It moves only the nodes that they need, and allocates only once.
  void follow_shape(PointScope& scope);
  /// `scope` has the point. It allocates nothing.
  void evaluate(const SampleResult& result, PointScope& scope, std::span<double> values) const;

 private:
  struct Probe {
    const OutputRule* rule;
    std::vector<std::int32_t> nodes;
    std::vector<double> weights;
    std::vector<int> variables;  ///< Those of the position and the results that the rule's value uses.
  };

  /// A mesh that is moved where it is needed, with a place to add up its nodes' weights.
  struct MovedMesh {
    explicit MovedMesh(Mesh start) : mesh(std::move(start)) {}
    Mesh mesh;
    NodalLoads unit{mesh};
  };

  static bool is_weighted(const OutputRule& rule);
  static void weigh(Probe& probe, NodalLoads& unit);
  double variable_at(const SampleResult& result, int variable, Index node) const;
  double evaluate(const Probe& probe, const SampleResult& result, std::span<double> variables) const;

  const Problem& problem_;
  std::unique_ptr<MovedMesh> moved_;
  std::vector<Probe> probes_;
};

}  // namespace fempinn::detail
