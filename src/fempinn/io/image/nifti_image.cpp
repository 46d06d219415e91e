#include <cmath>
#include <memory>

#ifdef FEMPINN_HAS_NIFTI
#include <nifti2_io.h>
#endif

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/io/image/image_file.hpp>
#include <fempinn/io/model/stored_number.hpp>

namespace fempinn::detail {

#ifdef FEMPINN_HAS_NIFTI

/// The axes are the file's i, j and k, however the scanner had them turned.
Image read_nifti_image(const std::filesystem::path& path, const ImageLayout& layout) {
  const std::string name = path.string();
  nifti_set_debug_level(0);
  const std::unique_ptr<nifti_image, void (*)(nifti_image*)> file(nifti_image_read(name.c_str(), 0), nifti_image_free);
  if (!file) refuse("{} cannot be read as a NIfTI file", name);
  const Image::Counts counts{file->nx, file->ndim > 1 ? file->ny : 1, file->ndim > 2 ? file->nz : 1};
  if (file->nvox != check_image_box(name, counts))
    refuse("{} has more than three axes, but an image is one volume", name);
  const int code = file->datatype;
  const char kind = code == DT_FLOAT32 || code == DT_FLOAT64                                          ? 'f'
                    : code == DT_INT8 || code == DT_INT16 || code == DT_INT32 || code == DT_INT64     ? 'i'
                    : code == DT_UINT8 || code == DT_UINT16 || code == DT_UINT32 || code == DT_UINT64 ? 'u'
                                                                                                      : ' ';
  const NumberType* type = number_type(kind, file->nbyper);
  if (!type) refuse("{} holds {}, but an image has one real number for each voxel", name, nifti_datatype_string(code));

  // The library's own loader would turn NaN into 0.
  const auto close = [](znzptr* stream) { Xznzclose(&stream); };
  const std::unique_ptr<znzptr, decltype(close)> stream(znzopen(name.c_str(), "rb", nifti_is_gzfile(name.c_str())),
                                                        close);
  if (!stream || file->iname_offset < 0 || znzseek(stream.get(), file->iname_offset, SEEK_SET) < 0)
    refuse("{} cannot be read", name);
  const Image::Spacing own{std::abs(file->dx), std::abs(counts[1] > 1 ? file->dy : file->dx),
                           std::abs(counts[2] > 1 ? file->dz : file->dx)};
  std::vector<char> bytes;
  return Image::read(name, counts, layout.spacing.value_or(own), [&](Index, std::span<double> voxels) {
    bytes.resize(voxels.size() * type->bytes);
    if (znzread(bytes.data(), 1, bytes.size(), stream.get()) != bytes.size())
      refuse("{} is cut short of its {} x {} x {} voxels", name, counts[0], counts[1], counts[2]);
    type->read_all(bytes.data(), file->byteorder != nifti_short_order(), voxels);
    if (file->scl_slope == 0) return;
    for (double& value : voxels) value = file->scl_slope * value + file->scl_inter;
  });
}

#else

Image read_nifti_image(const std::filesystem::path& path, const ImageLayout& /*layout*/) {
  refuse("{} cannot be read: fempinn was built without the NIfTI library (libnifti2-dev)", path.string());
}

#endif

}  // namespace fempinn::detail
