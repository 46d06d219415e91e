#pragma once

#include <fempinn/api/example_cases.hpp>

namespace fempinn::detail {

/// A block of 10 kPa, clamped at z = 0 and loaded on top, that hides a stiffer sphere. The case holds the displacements
/// under each load with 1% noise, and a uniform first guess. It solves for them at once, on the CPU.
Case inclusion_example(const ExampleOptions& options);

/// [E]: the moduli that the measurements come from.
std::vector<double> inclusion_young(const Mesh& mesh, double contrast);

}  // namespace fempinn::detail
