#pragma once

#include "binding.hpp"

namespace fempinn::python {

/// The mesh, the datasets by their paths in a results file, and the model.
using Outcome = std::tuple<Mesh, NamedArrays, std::optional<Model>>;

/// NumPy takes the arrays over without a copy.
inline Outcome to_outcome(host::ResultArrays results) {
  NamedArrays arrays;
  for (auto& [path, array] : results.arrays) arrays[path] = to_array(std::move(array.values), array.shape);
  return {std::move(results.mesh), std::move(arrays), std::move(results.model)};
}

inline Outcome read_outcome(const std::filesystem::path& path, bool allow_external_files) {
  return to_outcome(host::read_result_arrays(path, {allow_external_files}));
}

}  // namespace fempinn::python
