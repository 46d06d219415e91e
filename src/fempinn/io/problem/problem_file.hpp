#pragma once

#include <filesystem>

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/case/problem/problem_text.hpp>
#include <fempinn/io/model/grouped_mesh.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// Reads a TOML problem file and the mesh that it names (Gmsh, or a deck). The samples of a [family] are made as they
/// are read.
Case read_problem(const std::filesystem::path& path);
Case parse_problem(ProblemText given);

struct ProblemOutline {
  bool has_parameters, has_outputs;
  bool is_bare_image;  ///< Whether it has an image that nothing holds or loads.
};
/// Tells what kind of problem a file holds, without reading its mesh.
ProblemOutline outline_of_problem(const std::filesystem::path& path);
Problem read_parametric_problem(const std::filesystem::path& path);
Problem parse_parametric_problem(ProblemText given);

/// The readers above are made of these steps. A `given` mesh takes the place of one that the file would name.
Problem problem_of(const TomlValue& file, const std::filesystem::path& path, std::optional<GroupedMesh> given);
Case case_of_file(const TomlValue& file, const std::filesystem::path& path, std::optional<GroupedMesh> given);
Settings settings_of_file(const TomlValue& file);
/// The mesh of a problem that is given one, or that has one image.
std::optional<GroupedMesh> mesh_of_one_sample(const TomlValue& file, const std::filesystem::path& path,
                                              ProblemText given);

}  // namespace fempinn::detail
