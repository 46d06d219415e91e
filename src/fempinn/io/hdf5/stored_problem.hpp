// The group /model/problem, which lets a reduced model solve any point with no other file.
#pragma once

#include <fempinn/case/problem/problem.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// Writes the parameters and the rules. The mesh and the settings are the caller's to write.
void write_stored_problem(const Hdf5Object& group, const Problem& problem);
/// Reads the parameters and the rules into a problem that has its mesh.
void read_stored_problem(const Hdf5Object& group, Problem& problem);

}  // namespace fempinn::detail
