#pragma once

#include <filesystem>

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/problem/problem_text.hpp>

namespace fempinn::detail {

/// Reads a TOML problem file and the mesh that it names (Gmsh, or a deck). The samples of a [family] are made as they
/// are read.
Case read_problem(const std::filesystem::path& path);
Case parse_problem(ProblemText given);

struct ProblemOutline {
  bool has_parameters, has_outputs;
};
/// It does not read the mesh.
ProblemOutline outline_of_problem(const std::filesystem::path& path);
Problem read_parametric_problem(const std::filesystem::path& path);
Problem parse_parametric_problem(ProblemText given);

}  // namespace fempinn::detail
