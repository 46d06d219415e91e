#pragma once

#include <fempinn/case/settings.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

/// Each setting is an attribute of the group.
Settings read_stored_settings(const Hdf5Object& group);
void write_stored_settings(const Hdf5Object& group, const Settings& settings);

}  // namespace fempinn::detail
