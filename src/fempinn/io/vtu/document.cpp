#include <fempinn/io/vtu/document.hpp>

#include <zlib.h>

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>

#include <fempinn/io/model/stored_number.hpp>
#include <fempinn/io/vtu/base64.hpp>

namespace fempinn::detail {
namespace {

const NumberType* vtk_number_type(std::string_view name) {
  const auto* found = std::ranges::find(number_types, name, &NumberType::name);
  return found == std::end(number_types) ? nullptr : found;
}

/// The bytes of one array from its start on, whether they are raw or in base64. Sizes come before the values.
class VtkBytes {
 public:
  VtkBytes(std::string_view source, bool is_base64, const NumberType& size_type, bool swapped, const Place& place)
      : raw_(source), size_type_(size_type), swapped_(swapped), place_(place), most_bytes_(source.size()) {
    if (is_base64) decoder_.emplace(source);
  }

  std::vector<char> take(std::size_t count) {
    if (count > raw_.size()) refuse_at(place_, "its data are cut short");
    std::vector<char> bytes(count);
    if (!decoder_) {
      raw_.copy(bytes.data(), count);
    } else if (!decoder_->read(bytes)) {
      refuse_at(place_, "its data are cut short, or are not base64");
    }
    raw_.remove_prefix(count);
    return bytes;
  }

  /// Returns the size as a real number, so that no sum or product of sizes overflows.
  double next_size() { return size_type_.read(take(size_type_.bytes).data(), swapped_); }

  std::vector<char> plain(std::size_t size) {
    check_size(next_size(), size);
    return take(size);
  }

  std::vector<char> inflated(std::size_t size) {
    const double blocks = next_size(), block_size = next_size(), stated_last = next_size();
    const double last_size = stated_last > 0 ? stated_last : block_size;
    check_size(blocks > 0 ? (blocks - 1) * block_size + last_size : 0, size);
    if (blocks > static_cast<double>(most_bytes_)) refuse_at(place_, "its data are cut short");
    std::vector<std::size_t> packed_sizes;
    while (static_cast<double>(packed_sizes.size()) < blocks) {
      packed_sizes.push_back(static_cast<std::size_t>(std::min(next_size(), static_cast<double>(most_bytes_))));
    }

    std::vector<char> bytes(size);
    std::size_t done = 0;
    for (std::size_t block = 0; block < packed_sizes.size(); ++block) {
      const std::vector<char> packed = take(packed_sizes[block]);
      const auto expected = static_cast<uLongf>(block + 1 < packed_sizes.size() ? block_size : last_size);
      uLongf length = expected;
      const int status = uncompress(reinterpret_cast<Bytef*>(bytes.data() + done), &length,
                                    reinterpret_cast<const Bytef*>(packed.data()), packed.size());
      if (status != Z_OK || length != expected) refuse_at(place_, "its compressed data are damaged");
      done += length;
    }
    return bytes;
  }

 private:
  void check_size(double stated, std::size_t size) const {
    if (stated == static_cast<double>(size)) return;
    refuse_at(place_, "it holds {:.0f} bytes, but the size of the mesh calls for {}", stated, size);
  }

  std::string_view raw_;  ///< With a decoder, only its length is used: no more bytes than that can be left.
  std::optional<Base64Decoder> decoder_;
  const NumberType& size_type_;
  bool swapped_;
  Place place_;
  std::size_t most_bytes_;
};

std::vector<double> vtk_text_values(std::string_view text, Index count, const Place& place) {
  const auto is_blank = [](char c) { return c == ' ' || (c >= '\t' && c <= '\r'); };
  std::vector<double> values;
  values.reserve(std::min<std::size_t>(count, text.size()));
  const char* const end = text.data() + text.size();
  for (const char* word = text.data(); (word = std::find_if_not(word, end, is_blank)) != end;) {
    if (std::ssize(values) == count) refuse_at(place, "it has more values than the {} that the mesh calls for", count);
    const char* const word_end = std::find_if(word, end, is_blank);
    const auto [stop, error] = std::from_chars(*word == '+' ? word + 1 : word, word_end, values.emplace_back());
    if (error != std::errc() || stop != word_end) refuse_at(place, "{} is not a number", excerpt({word, word_end}));
    word = word_end;
  }
  if (std::ssize(values) < count) refuse_at(place, "it has {} values, but the mesh calls for {}", values.size(), count);
  return values;
}

}  // namespace

VtkDocument::VtkDocument(const std::filesystem::path& path) : name_(path.string()), bytes_(read_source(path)) {
  allowance_.earn(bytes_.size());
  parse();
  if (std::string_view(root().name()) != "VTKFile") refuse_at(file(), "it has no <VTKFile>, so it is not a VTU file");
  const bool is_big_endian = std::string_view(root().attribute("byte_order").value()) == "BigEndian";
  swaps_bytes_ = is_big_endian != (std::endian::native == std::endian::big);
}

void VtkDocument::parse() {
  const std::size_t tag = bytes_.find("<AppendedData"), underscore = bytes_.find('_', bytes_.find('>', tag));
  const std::string_view markup = std::string_view(bytes_).substr(0, underscore);
  constexpr double bytes_per_mark = 128;  // pugixml takes 64 bytes for an element, a text or an attribute.
  const auto marks = std::ranges::count_if(markup, [](char c) { return c == '<' || c == '='; });
  require_memory(bytes_per_mark * static_cast<double>(marks), name_);

  pugi::xml_parse_result result;
  if (underscore == std::string::npos) {
    result = xml_.load_buffer_inplace(bytes_.data(), bytes_.size(), pugi::parse_default, pugi::encoding_utf8);
  } else {
    require_memory(2 * static_cast<double>(markup.size()), name_);
    appended_ = std::string_view(bytes_).substr(underscore + 1);
    const std::string closed = std::string(markup) + "</AppendedData></VTKFile>";
    result = xml_.load_buffer(closed.data(), closed.size(), pugi::parse_default, pugi::encoding_utf8);
  }
  if (!result) refuse_at(file(), "it is not well-formed XML at byte {}: {}", result.offset, result.description());
}

bool VtkDocument::is_numeric(pugi::xml_node array) {
  return vtk_number_type(array.attribute("type").value()) != nullptr;
}

std::vector<double> VtkDocument::values(pugi::xml_node array, Index count, std::string_view what) {
  if (!array) refuse_at(file(), "it lacks {}", what);
  const std::string place_text = fmt::format("{}, {}", name_, what);
  const Place place{place_text};
  const char* const type_name = array.attribute("type").value();
  const NumberType* type = vtk_number_type(type_name);
  if (!type) refuse_at(place, "its type is {}, which is not a type of number", excerpt(type_name));
  allowance_.spend(count, place);
  require_memory(static_cast<double>(count * (sizeof(double) + type->bytes)), place_text);

  if (std::string_view(array.attribute("format").as_string("ascii")) == "ascii") {
    return vtk_text_values(array.child_value(), count, place);
  }
  const std::vector<char> bytes = binary_bytes(array, count * type->bytes, place);
  std::vector<double> values(count);
  type->read_all(bytes.data(), swaps_bytes_, values);
  return values;
}

std::vector<char> VtkDocument::binary_bytes(pugi::xml_node array, std::size_t size, const Place& place) const {
  const std::string_view format = array.attribute("format").value(),
                         compressor = root().attribute("compressor").value(),
                         header = root().attribute("header_type").as_string("UInt32");
  if (header != "UInt32" && header != "UInt64") {
    refuse_at(file(), "header_type is {}, but must be UInt32 or UInt64", excerpt(header));
  }
  if (!compressor.empty() && compressor != "vtkZLibDataCompressor") {
    refuse_at(file(), "it is compressed by {}, which is not supported; save it with zlib or with no compressor",
              excerpt(compressor));
  }

  std::string_view source = array.child_value();
  bool is_base64 = true;
  if (format == "appended") {
    const std::optional<std::int64_t> offset = parse_integer(trimmed(array.attribute("offset").value()));
    if (!offset || *offset < 0 || *offset >= std::ssize(appended_)) {
      refuse_at(place, "its offset does not lie in the appended data; is the file cut short?");
    }
    source = appended_.substr(*offset);
    is_base64 = std::string_view(root().child("AppendedData").attribute("encoding").value()) != "raw";
  } else if (format != "binary") {
    refuse_at(place, "its format is {}, but must be ascii, binary or appended", excerpt(format));
  }
  VtkBytes bytes(source, is_base64, *vtk_number_type(header), swaps_bytes_, place);
  return compressor.empty() ? bytes.plain(size) : bytes.inflated(size);
}

}  // namespace fempinn::detail
