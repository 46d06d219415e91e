#include <fempinn/io/image/image_file.hpp>

#include <algorithm>
#include <sstream>

#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/io/vtu/document.hpp>

namespace fempinn::detail {
namespace {

[[noreturn]] void refuse_dataset(const std::string& file, const std::string& wanted,
                                 std::span<const std::string> names) {
  if (wanted.empty()) refuse("{}: 'dataset' must say which array is the image; {}", file, names_there_are("", names));
  refuse("{} has no array named {}; {}", file, excerpt(wanted), names_there_are(wanted, names));
}

Image read_hdf5_image(const std::filesystem::path& path, const ImageLayout& layout) {
  Hdf5Object array = Hdf5Object::open(path);
  std::vector<std::string> steps;
  for (const std::filesystem::path& step : std::filesystem::path(layout.dataset).relative_path())
    steps.push_back(step.string());
  for (std::size_t k = 0; array.is_group(); ++k) {
    const std::vector<std::string> names = array.member_names();
    const std::string wanted = k < steps.size() ? steps[k] : "";
    if (wanted.empty() ? names.size() != 1 || k > limits::problem_depth : !array.has_member(wanted))
      refuse_dataset(array.place(), wanted, names);
    array = array.member(wanted.empty() ? names[0] : wanted);
  }
  const Shape shape = array.shape();
  const Image::Counts counts = counts_of_array(std::vector<Index>(shape.begin(), shape.end()), array.place());
  array.require_stored();
  array.check_chunks();
  // A compressed chunk is expanded whole, so as many planes are read at once as it has.
  const Index planes = shape.rank() == 2 ? shape[0] : array.compressed_chunk().value_or(Shape{1})[0],
              slice = shape.size() / std::max<Index>(shape[0], 1);
  std::vector<double> slab;
  return Image::read(array.place(), counts, layout.spacing.value_or(Image().spacing),
                     [&](Index first, std::span<double> voxels) {
                       if (first % (planes * slice) == 0) {
                         const Index count = std::min(planes, shape[0] - first / slice);
                         require_memory(8.0 * static_cast<double>(count * slice), array.place());
                         slab.resize(count * slice);
                         array.read_slices(0, first / slice, count, slab);
                       }
                       std::copy_n(slab.begin() + first % (planes * slice), voxels.size(), voxels.begin());
                     });
}

/// Cell data are voxels. So are point data, since that is how scanners' programs write an image.
Image read_vti_image(const std::filesystem::path& path, const ImageLayout& layout) {
  VtkDocument document(path);
  const pugi::xml_node grid = document.root().child("ImageData"), piece = grid.child("Piece");
  if (!piece || piece.next_sibling("Piece")) refuse_at(document.file(), "it must hold VTK's ImageData, in one piece");
  std::vector<std::string> names;
  std::vector<pugi::xml_node> arrays;
  for (const char* location : {"CellData", "PointData"}) {
    for (const pugi::xml_node array : piece.child(location).children("DataArray")) {
      names.emplace_back(array.attribute("Name").value());
      if (layout.dataset.empty() || names.back() == layout.dataset) arrays.push_back(array);
    }
  }
  if (arrays.size() != 1) refuse_dataset(path.string(), layout.dataset, names);
  Image::Counts counts{};
  Image::Spacing spacing{};
  std::istringstream extent(piece.attribute("Extent").value()), lengths(grid.attribute("Spacing").as_string("1 1 1"));
  for (int axis = 0; axis < 3; ++axis) {
    int low = 0, high = 0;
    if (!(extent >> low >> high) || !(lengths >> spacing[axis]))
      refuse_at(document.file(), "its Extent or its Spacing is not numbers");
    counts[axis] =
        arrays[0].parent() == piece.child("PointData") ? Index{high} - low + 1 : std::max<Index>(Index{high} - low, 1);
  }
  const std::vector<double> values = document.values(arrays[0], check_image_box(path.string(), counts), "the image");
  return Image::read(path.string(), counts, layout.spacing.value_or(spacing),
                     [&](Index first, std::span<double> voxels) {
                       std::copy_n(values.begin() + first, voxels.size(), voxels.begin());
                     });
}

}  // namespace

Image::Counts counts_of_array(std::span<const Index> extents, const std::string& name) {
  if (extents.size() != 2 && extents.size() != 3)
    refuse("{} has {} axes, but an image is [z, y, x] or [y, x]", name, extents.size());
  return {extents.back(), extents[extents.size() - 2], extents.size() == 3 ? extents[0] : 1};
}

Image read_image(const std::filesystem::path& path, const ImageLayout& layout) {
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    refuse("the image {} {}", path.string(),
           std::filesystem::exists(path, error) ? "is not a regular file"
                                                : "does not exist; its path is relative to the problem file");
  }
  const std::string name = upper_case(path.filename().string());
  const auto is = [&](std::initializer_list<const char*> endings) {
    return std::ranges::any_of(endings, [&](const char* ending) { return name.ends_with(ending); });
  };
  const auto read = is({".TIF", ".TIFF"})          ? read_tiff_image
                    : is({".NII", ".NII.GZ"})      ? read_nifti_image
                    : is({".NPY"})                 ? read_npy_image
                    : is({".VTI"})                 ? read_vti_image
                    : is({".H5", ".HDF5", ".HDF"}) ? read_hdf5_image
                                                   : read_raw_image;
  Image image = read(path, layout);
  if (layout.shape && *layout.shape != image.shape) {
    const auto [x, y, z] = *layout.shape;
    refuse("{} has {} x {} x {} voxels along x, y and z, but 'shape' says {} x {} x {}", path.string(), image.shape[0],
           image.shape[1], image.shape[2], x, y, z);
  }
  return image;
}

}  // namespace fempinn::detail
