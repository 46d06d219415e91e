#pragma once

#include "binding.hpp"

namespace fempinn::python {

/// The mesh, the datasets by their paths in a results file, and the model.
using Outcome = std::tuple<Mesh, NamedArrays, std::optional<Model>>;

Outcome outcome_of(const Mesh& mesh, Results results);
Outcome read_outcome(const std::filesystem::path& path, bool allow_external_files);

}  // namespace fempinn::python
