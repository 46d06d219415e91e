// Images that are one array of numbers, with or without NumPy's header.
#include <fstream>
#include <regex>

#include <fempinn/io/image/image_file.hpp>
#include <fempinn/io/model/source_text.hpp>
#include <fempinn/io/model/stored_number.hpp>

namespace fempinn::detail {
namespace {

/// The array is all that is left of the stream.
Image read_array(std::istream& stream, const std::filesystem::path& path, std::string_view type_name,
                 const Image::Counts& counts, const ImageLayout& layout) {
  const std::string name = path.string();
  const bool is_swapped = type_name.starts_with('>') == (std::endian::native == std::endian::little);
  const std::string bare =
      upper_case(type_name.substr(std::min(type_name.find_first_not_of("<>|="), type_name.size())));
  const NumberType* type = bare == "B1" || bare == "BOOL" ? number_type('u', 1) : nullptr;
  for (const NumberType& known : number_types) {
    if (bare == upper_case(known.name) || bare == upper_case(fmt::format("{}{}", known.kind, known.bytes)))
      type = &known;
  }
  if (!type)
    refuse("{}: the type {} is not one of uint8 to uint64, int8 to int64, float32 and float64", name,
           excerpt(type_name));
  const auto size = static_cast<Index>(std::filesystem::file_size(path)) - stream.tellg(),
             wanted = check_image_box(name, counts) * static_cast<Index>(type->bytes);
  if (size != wanted) {
    refuse("{} holds {} bytes of voxels, but {} x {} x {} of the type {} take {}", name, size, counts[0], counts[1],
           counts[2], excerpt(type_name), wanted);
  }
  std::vector<char> bytes;
  return Image::read(name, counts, layout.spacing.value_or(Image().spacing), [&](Index, std::span<double> voxels) {
    bytes.resize(voxels.size() * type->bytes);
    if (!stream.read(bytes.data(), std::ssize(bytes))) refuse("{} cannot be read", name);
    type->read_all(bytes.data(), is_swapped, voxels);
  });
}

std::ifstream open_image(const std::filesystem::path& path) {
  std::ifstream stream(path, std::ios::binary);
  if (!stream) refuse("{} cannot be read", path.string());
  return stream;
}

Image transposed(const Image& image, const ImageLayout& layout) {
  const auto [depth, height, width] = image.shape;
  Image turned{{width, height, depth}, layout.spacing.value_or(image.spacing), image.values, image.labels};
  for (Index k = 0; k < std::ssize(image.labels); ++k)
    turned.labels[k] = image.labels[(k % width * height + k / width % height) * depth + k / width / height];
  return turned;
}

}  // namespace

Image read_raw_image(const std::filesystem::path& path, const ImageLayout& layout) {
  if (!layout.shape || layout.type.empty()) {
    refuse(
        "{} is not named as a TIFF, NIfTI, .npy, .vti or HDF5 file. If it is raw, [image] needs its 'shape' and its "
        "'type'",
        path.string());
  }
  std::ifstream stream = open_image(path);
  return read_array(stream, path, layout.type, *layout.shape, layout);
}

Image read_npy_image(const std::filesystem::path& path, const ImageLayout& layout) {
  std::ifstream stream = open_image(path);
  std::string start(8, '\0'), length(4, '\0');
  stream.read(start.data(), 8).read(length.data(), start[6] == 1 ? 2 : 4);
  std::string header(
      static_cast<std::size_t>(std::min<double>(
          stored_number<std::uint32_t>(length.data(), std::endian::native == std::endian::big), limits::text_bytes)),
      '\0');
  stream.read(header.data(), std::ssize(header));
  static const std::regex form(R"('descr': *'([^']*)', *'fortran_order': *(True|False), *'shape': *\(([^)]*)\))"),
      number(R"(\d{1,12})");
  std::smatch parts;
  if (!stream || !start.starts_with("\x93NUMPY") || !std::regex_search(header, parts, form))
    refuse("{} is not an array of numbers as numpy.save writes it", path.string());
  std::vector<Index> extents;
  for (std::sregex_iterator extent(parts[3].first, parts[3].second, number); extent != std::sregex_iterator(); ++extent)
    extents.push_back(std::stoll(extent->str()));
  Image::Counts counts = counts_of_array(extents, path.string());
  if (parts[2] == "False") return read_array(stream, path, parts.str(1), counts, layout);
  std::ranges::reverse(counts);
  return transposed(read_array(stream, path, parts.str(1), counts, layout), layout);
}

}  // namespace fempinn::detail
