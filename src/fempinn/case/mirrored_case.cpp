#include <fempinn/case/mirrored_case.hpp>

#include <utility>

#include <fempinn/mesh/mirrored.hpp>

namespace fempinn::detail {

void reorder_mirrored(Case& problem) {
  std::vector<std::int32_t> elements = reorder_mirrored(problem.mesh, problem.notes);
  for (const std::int32_t element : elements) {
    const Face first = element_sides * element;
    if (first + 1 < std::ssize(problem.film)) std::swap(problem.film[first], problem.film[reordered_face(first)]);
  }
  const SampleField given = problem.pressure;
  if (elements.empty() || given.size() != element_sides * problem.mesh.element_count()) return;
  problem.pressure = {given.samples(), given.size(),
                      [given, elements = std::move(elements)](Index sample, std::span<double> values) {
                        given.read(sample, values);
                        for (const std::int32_t element : elements) {
                          const Face first = element_sides * element;
                          std::swap(values[first], values[reordered_face(first)]);
                        }
                      }};
}

}  // namespace fempinn::detail
