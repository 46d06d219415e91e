#include <fempinn/case/quadratic_forces.hpp>

#include <algorithm>
#include <memory>

#include <fempinn/mesh/quadratic_mesh.hpp>

namespace fempinn::detail {

void adopt_quadratic_forces(Case& problem, const Mesh& raised) {
  const SampleField quadratic = problem.forces;
  const auto edges = std::make_shared<const EdgeNodes>(raised, problem.mesh.node_count());
  problem.quadratic_forces = quadratic;
  problem.forces = {quadratic.samples(), 3 * edges->first(),
                    [=, all = std::vector<double>(quadratic.size())](Index sample, std::span<double> forces) mutable {
                      quadratic.read(sample, all);
                      edges->lump(all);
                      std::copy_n(all.begin(), forces.size(), forces.begin());
                    }};
}

}  // namespace fempinn::detail
