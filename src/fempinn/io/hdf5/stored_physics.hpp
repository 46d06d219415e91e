// The laws and constraints in a case file or a stored problem. docs/reference/files.md gives the layout.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// A list is a dataset with one axis. An empty list is not stored, so a missing dataset is read as empty.
template <class Value>
void add_list(const Hdf5Object& group, const std::string& name, const std::vector<Value>& values) {
  if (!values.empty()) group.add_dataset(name, {std::ssize(values)}, values.data());
}
inline std::vector<double> list_in(const Hdf5Object& group, const std::string& name) {
  return group.has_member(name) ? group.member(name).numbers() : std::vector<double>();
}

/// The writers add the group `laws`, or `constraints`, to `parent` if there are any.
void write_stored_laws(const Hdf5Object& parent, const ElementLaws& laws);
void write_stored_constraints(const Hdf5Object& parent, std::span<const Constraint> constraints);

/// The readers take that group, and not its parent.
ElementLaws read_stored_laws(const Hdf5Object& group);
std::vector<Constraint> read_stored_constraints(const Hdf5Object& group, const Mesh& mesh);

Plane plane_named(std::string_view name, const std::string& place);
inline const char* name_of_plane(Plane plane) { return plane == Plane::stress ? "stress" : "strain"; }

}  // namespace fempinn::detail
