#include <fempinn/io/hdf5/lzf.hpp>

#include <cstddef>

#include <hdf5.h>
#include <lzf.h>

namespace fempinn::detail {
namespace {

constexpr H5Z_filter_t lzf_filter_id = 32000;

/// h5py gives the bytes of a whole chunk as the third parameter. Returning 0 tells HDF5 of a failure.
std::size_t expand_lzf_chunk(unsigned flags, std::size_t parameter_count, const unsigned* parameters, std::size_t bytes,
                             std::size_t* capacity, void** buffer) {
  if (!(flags & H5Z_FLAG_REVERSE) || parameter_count < 3) return 0;
  void* expanded = H5allocate_memory(parameters[2], false);
  if (!expanded) return 0;
  const unsigned size = lzf_decompress(*buffer, static_cast<unsigned>(bytes), expanded, parameters[2]);
  H5free_memory(*buffer);
  *buffer = expanded;
  *capacity = parameters[2];
  return size;
}

}  // namespace

int register_lzf_filter() {
  if (H5Zfilter_avail(lzf_filter_id) > 0) return 0;
  const H5Z_class2_t filter{H5Z_CLASS_T_VERS, lzf_filter_id, 0, 1, "lzf", nullptr, nullptr, expand_lzf_chunk};
  return H5Zregister(&filter);
}

}  // namespace fempinn::detail
