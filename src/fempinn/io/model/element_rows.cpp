#include <fempinn/io/model/element_rows.hpp>

#include <numeric>

namespace fempinn::detail {

std::vector<std::int32_t> merge_repeated_elements(Mesh& mesh) {
  const auto corners = [&](Index element) { return mesh.elements.begin() + mesh.width * element; };
  const auto precedes = [&](Index a, Index b) {
    return std::lexicographical_compare(corners(a), corners(a + 1), corners(b), corners(b + 1));
  };
  std::vector<std::int32_t> order(mesh.element_count()), merged(order.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), precedes);
  for (std::size_t i = 0; i < order.size(); ++i) {
    merged[order[i]] = i > 0 && !precedes(order[i - 1], order[i]) ? merged[order[i - 1]] : order[i];
  }
  // Each element now points at the first with its corners. Those keep their order, and close up.
  std::int32_t kept = 0;
  for (Index element = 0; element < std::ssize(merged); ++element) {
    if (merged[element] != element) {
      merged[element] = merged[merged[element]];
      continue;
    }
    if (kept < element) std::copy(corners(element), corners(element + 1), corners(kept));
    mesh.element_ids[kept] = mesh.element_ids[element];
    merged[element] = kept++;
  }
  mesh.elements.resize(Index{mesh.width} * kept);
  mesh.element_ids.resize(kept);
  return merged;
}

}  // namespace fempinn::detail
