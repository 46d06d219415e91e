// What case files and results files say of themselves: their settings, and the version of their format.
#pragma once

#include <fempinn/io/hdf5.hpp>
#include <fempinn/train/settings.hpp>

namespace fempinn::detail {

/// Each setting is an attribute of the group.
Settings read_stored_settings(const Hdf5Object& group);
void write_stored_settings(const Hdf5Object& group, const Settings& settings);

/// Refuses a file of a later format.
void check_format_version(const Hdf5Object& root);

}  // namespace fempinn::detail
