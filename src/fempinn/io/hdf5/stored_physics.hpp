// The laws and constraints in a case file or a stored problem. docs/reference/files.md gives the layout.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// It adds the group `laws`, or `constraints`, if there are any.
void write_stored_laws(const Hdf5Object& parent, const ElementLaws& laws);
void write_stored_constraints(const Hdf5Object& parent, std::span<const Constraint> constraints);

/// These take that group itself.
ElementLaws read_stored_laws(const Hdf5Object& group);
std::vector<Constraint> read_stored_constraints(const Hdf5Object& group, const Mesh& mesh);

Plane plane_named(std::string_view name, const std::string& place);
inline const char* name_of_plane(Plane plane) { return plane == Plane::stress ? "stress" : "strain"; }

}  // namespace fempinn::detail
