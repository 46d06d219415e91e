// The [[material]], [[support]] and [[load]] tables of a problem file. Each takes all the tables of its kind.
#pragma once

#include <fempinn/io/problem/family.hpp>
#include <fempinn/io/problem/selector.hpp>

namespace fempinn::detail {

void read_material_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem);

void read_support_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem);

/// Sets the forces to the sum of the loads, and returns each by itself.
std::vector<SparseLoad> read_load_tables(const TomlValue& tables, const Mesh& mesh, Selector& selector, Case& problem);

}  // namespace fempinn::detail
