#pragma once

namespace fempinn::detail {

/// Lets HDF5 read what h5py writes with compression="lzf", a filter that h5py has built in and HDF5 does not.
/// Returns HDF5's status.
int register_lzf_filter();

}  // namespace fempinn::detail
