#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/results.hpp>
#include <fempinn/train/mapping/case_map.hpp>

namespace fempinn::detail {

/// The nodal fields of the user's mesh, of which a reduced model fills in only the values that the outputs read. A
/// field takes its memory when it is first written.
class ProbedFields {
 public:
  explicit ProbedFields(const Mesh& users) : nodes_(users.node_count()), corners_(std::ssize(users.elements)) {}

  void set_displacements(std::span<const std::int32_t> dofs, std::span<const double> values);
  void set_reactions(std::span<const std::int32_t> dofs, std::span<const double> values);
  /// Takes a node's sides one after another, and keeps the most stressed. `corners` are the side's `users_corners`.
  void add_side(Index node, bool is_first, const Voigt<double>& stress, std::span<const std::int32_t> corners);

  SampleResult result() const {
    return {.displacement = displacement_,
            .reaction = reaction_,
            .stress = stress_,
            .von_mises = von_mises_,
            .side_stress = side_stress_,
            .corner_sides = corner_sides_};
  }

 private:
  Index nodes_, corners_;
  std::vector<double> displacement_, reaction_, stress_, von_mises_, side_stress_;
  std::vector<std::int32_t> corner_sides_;
};

/// The elements on one side of a jump in the material, at one of the user's nodes. Its stress is the mean of their own
/// values there.
struct MaterialSide {
  std::int32_t node, number;
  std::vector<std::int32_t> corners;  ///< Positions in the solved mesh's elements. A node among voids has none.
  std::vector<std::int32_t>
      users_corners;  ///< The same in the user's mesh. They are empty unless some node has two sides.
};

/// [E]: the place of each solved element's material in Problem::materials.
std::vector<std::int32_t> materials_of(const Problem& problem, const Mesh& solved, const CaseMap& map);
/// The sides of some nodes, in their order, as the solver finds them for random values of the parameters.
std::vector<MaterialSide> material_sides(const Problem& problem, const Mesh& solved, const CaseMap& map,
                                         std::span<const std::int32_t> nodes);

}  // namespace fempinn::detail
