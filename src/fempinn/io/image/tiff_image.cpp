#include <cstdarg>
#include <cstdio>
#include <memory>

#include <tiffio.h>

#include <fempinn/io/image/image_file.hpp>
#include <fempinn/io/model/source_text.hpp>
#include <fempinn/io/model/stored_number.hpp>

namespace fempinn::detail {
namespace {

/// A stack with a page for each plane along z.
class TiffStack {
 public:
  explicit TiffStack(const std::filesystem::path& path) : name_(path.string()) {
    const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(TIFFOpenOptionsAlloc(),
                                                                               TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_message, &error_);
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_message, nullptr);
    file_.reset(TIFFOpenExt(name_.c_str(), "rm", options.get()));
    require(file_ != nullptr);
    counts_ = {tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH), tag<std::uint32_t>(TIFFTAG_IMAGELENGTH),
               TIFFNumberOfDirectories(file_.get())};
    require(error_.empty());
    const double voxels = static_cast<double>(check_image_box(name_, counts_));
    if (voxels >
        limits::free_items + limits::values_per_stored_byte * static_cast<double>(std::filesystem::file_size(path)))
      refuse("{} is too short for the {} voxels that it says it has", name_, voxels);
    if (imagej("images").value_or(1) > static_cast<double>(counts_[2]) || imagej("channels").value_or(1) > 1 ||
        (imagej("frames").value_or(1) > 1 && imagej("slices").value_or(1) > 1)) {
      refuse(
          "{} is a stack of ImageJ's with several channels or frames, or with no page for each plane; save one channel "
          "as a plain TIFF",
          name_);
    }
  }

  const Image::Counts& counts() const { return counts_; }

  /// Only ImageJ's convention has a length along z. A resolution alone is most often a printer's.
  Image::Spacing spacing() const {
    const std::optional<double> depth = imagej("spacing");
    const double across = tag<float>(TIFFTAG_XRESOLUTION), down = tag<float>(TIFFTAG_YRESOLUTION);
    return depth && across > 0 && down > 0 ? Image::Spacing{1 / across, 1 / down, std::abs(*depth)} : Image().spacing;
  }

  void read_page(Index page, std::span<double> voxels) {
    require(page == 0 || TIFFReadDirectory(file_.get()) == 1);
    const Index width = counts_[0], height = counts_[1];
    if (tag<std::uint32_t>(TIFFTAG_IMAGEWIDTH) != width || tag<std::uint32_t>(TIFFTAG_IMAGELENGTH) != height)
      refuse("{}: page {} has another size than the first", name_, page + 1);
    const int bits = tag<std::uint16_t>(TIFFTAG_BITSPERSAMPLE), format = tag<std::uint16_t>(TIFFTAG_SAMPLEFORMAT);
    const NumberType* type = number_type(format == SAMPLEFORMAT_IEEEFP ? 'f'
                                         : format == SAMPLEFORMAT_INT  ? 'i'
                                                                       : 'u',
                                         bits == 1       ? 1
                                         : bits % 8 == 0 ? bits / 8
                                                         : 0);
    if (!type || format > SAMPLEFORMAT_VOID || tag<std::uint16_t>(TIFFTAG_SAMPLESPERPIXEL) != 1)
      refuse("{}: page {} must be grey, with one number of 1, 8, 16, 32 or 64 bits for each pixel", name_, page + 1);
    const bool is_tiled = TIFFIsTiled(file_.get()) != 0;
    const Index across = is_tiled ? tag<std::uint32_t>(TIFFTAG_TILEWIDTH) : width;
    const Index down = is_tiled ? tag<std::uint32_t>(TIFFTAG_TILELENGTH)
                                : std::min<Index>(tag<std::uint32_t>(TIFFTAG_ROWSPERSTRIP), height);
    const Index row_bytes = divide_up<Index>(across * bits, 8);
    require(across > 0 && down > 0);
    require_memory(static_cast<double>(row_bytes) * static_cast<double>(down), name_);
    block_.resize(row_bytes * down);
    std::uint32_t number = 0;
    for (Index top = 0; top < height; top += down) {
      for (Index left = 0; left < width; left += across) {
        const Index rows = std::min(down, height - top);
        require((is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file_.get(), number++, block_.data(),
                                                                        std::ssize(block_)) >= rows * row_bytes);
        for (Index y = 0; y < rows; ++y) {
          const std::span row = voxels.subspan((top + y) * width + left, std::min(across, width - left));
          if (bits > 1) type->read_all(&block_[y * row_bytes], false, row);
          for (Index x = 0; bits == 1 && x < std::ssize(row); ++x)
            row[x] = block_[y * row_bytes + x / 8] >> (7 - x % 8) & 1;
        }
      }
    }
  }

 private:
  static int keep_message(TIFF* /*file*/, void* kept, const char* /*module*/, const char* format, va_list values) {
    std::array<char, 256> text{};
    std::vsnprintf(text.data(), text.size(), format, values);
    if (kept) *static_cast<std::string*>(kept) = text.data();
    return 1;
  }

  void require(bool has_worked) const {
    if (!has_worked)
      refuse("{} cannot be read as a TIFF file: {}", name_,
             excerpt(error_.empty() ? "its data are cut short" : error_));
  }

  template <class Value>
  Value tag(std::uint32_t number) const {
    Value value{};
    TIFFGetFieldDefaulted(file_.get(), number, &value);
    return value;
  }

  /// A number in the first page's description, if ImageJ wrote that.
  std::optional<double> imagej(const std::string& key) const {
    const char* text = tag<const char*>(TIFFTAG_IMAGEDESCRIPTION);
    const std::string_view description = text ? text : "";
    const std::size_t start = description.find('\n' + key + '=');
    if (!description.starts_with("ImageJ=") || start == std::string_view::npos) return std::nullopt;
    const std::string_view rest = description.substr(start + key.size() + 2);
    return parse_real(trimmed(rest.substr(0, rest.find('\n'))));
  }

  std::string name_, error_;
  std::unique_ptr<TIFF, void (*)(TIFF*)> file_{nullptr, TIFFClose};
  Image::Counts counts_{};
  std::vector<char> block_;
};

}  // namespace

Image read_tiff_image(const std::filesystem::path& path, const ImageLayout& layout) {
  TiffStack stack(path);
  return Image::read(
      path.string(), stack.counts(), layout.spacing.value_or(stack.spacing()),
      [&](Index first, std::span<double> voxels) { stack.read_page(first / std::ssize(voxels), voxels); });
}

}  // namespace fempinn::detail
