#pragma once

#include <optional>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/results.hpp>

namespace fempinn::detail {

/// Computes a problem's outputs from the fields of a result, of which it reads only the nodes that they select. Within
/// an element it takes the stress of that element's own side of any interface.
class Outputs {
 public:
  /// The problem is borrowed. Areas and volumes are those at the point that `follow_shape` was last given.
  explicit Outputs(const Problem& problem);
  Outputs(const Outputs&) = delete;

  /// The names of the fields that it reads.
  static std::vector<std::string> fields_of(const Problem& problem);
  /// The nodes at which it reads any of the variables from `first` to the one before `end`, in ascending order.
  std::vector<std::int32_t> nodes_for(int first, int end) const;
  /// The dofs that it reads of the vector whose variables start at `first`.
  std::vector<std::int32_t> dofs_for(int first) const;

  /// Moves the nodes that the outputs need to the point in `scope`. Neither this nor `evaluate` allocates.
  void follow_shape(PointScope& scope);
  /// If `result` has no temperature, it is read from `heat`, which holds it as a solver does: as a displacement.
  void evaluate(const SampleResult& result, PointScope& scope, std::span<double> values,
                const SampleResult* heat = nullptr);

 private:
  /// A node, as one element has it. `corner` is a position in Mesh::elements, or -1 for the node's most stressed side.
  struct Station {
    std::int32_t node, corner = -1;
  };

  struct Probe {
    const OutputRule* rule;
    std::vector<int> variables;  ///< The coordinates and results that the rule's value reads.
    std::vector<Station> stations;
    std::vector<double> weights;
    bool is_integrated = false;  ///< Whether it goes by quadrature, and not by the stations' weights.
  };

  const Mesh& shaped() const { return moved_ ? *moved_ : problem_.base.mesh; }
  std::vector<Station> stations_of(const OutputRule& rule) const;
  void move_and_weigh(Probe& probe, PointScope& scope);
  double variable_at(const SampleResult& result, const SampleResult& heat, int variable, Station station) const;
  double integrate(const Probe& probe, const SampleResult& result, const SampleResult& heat,
                   std::span<double> variables) const;
  double evaluate(const Probe& probe, const SampleResult& result, const SampleResult& heat,
                  std::span<double> variables) const;

  const Problem& problem_;
  std::optional<Mesh> moved_;
  NodalLoads unit_;  ///< A place to add up the nodes' weights.
  std::vector<bool> is_void_;
  std::vector<Probe> probes_;
};

}  // namespace fempinn::detail
