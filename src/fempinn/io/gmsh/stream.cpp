#include <fempinn/io/gmsh/stream.hpp>

#include <algorithm>
#include <cstring>

#include <fempinn/io/model/conversion_advice.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t heading_bytes = 1 << 16;  ///< How much of another kind of file is searched to tell what it is.

/// Where the first character that is not blank lies, from `position` on; the size of the text if there is none.
std::size_t skip_gmsh_blanks(std::string_view text, std::size_t position) {
  const auto is_blank = [](char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\x1a'; };
  while (position < text.size() && is_blank(text[position])) ++position;
  return position;
}

}  // namespace

template <class Value>
Value GmshStream::raw() {
  last_ = position_;
  if (bytes_.size() - position_ < sizeof(Value)) reject(fmt::format("the file ends inside ${}", section_));
  Value value;
  std::memcpy(&value, &bytes_[position_], sizeof(Value));
  position_ += sizeof(Value);
  return value;
}

GmshStream::GmshStream(const std::filesystem::path& path) : name_(path.string()), bytes_(read_source(path)) {
  position_ = bytes_.find("$MeshFormat");
  if (position_ == std::string::npos) {
    if (upper_case(std::string_view(bytes_).substr(0, heading_bytes)).find("*NODE") != std::string::npos) {
      refuse_at(file(),
                "it is not a Gmsh file, but a mesh in the syntax of Abaqus and CalculiX, as cgx writes one. Rename it "
                "to end in .inp, or name a deck (.inp) that includes it");
    }
    refuse_at(file(), "it has no $MeshFormat, so it is not a Gmsh file of version 2.2 or 4.1. {}",
              conversion_advice(path));
  }
  next_section();
  const std::string_view version = word();
  major_version_ = version == "4.1" ? 4 : version == "2" || version.starts_with("2.") ? 2 : 0;
  if (major_version_ == 0) {
    reject(fmt::format("Gmsh format {} is not supported; save the mesh as version 4.1 or 2.2", excerpt(version)));
  }
  const bool binary = integer() != 0;
  const std::int64_t size = integer();
  if (binary) {
    if (size != 8 && (size != 4 || major_version_ == 2))
      reject(fmt::format("a data size of {} is not supported", size));
    wide_tags_ = major_version_ == 4 && size == 8;
    line();
    binary_ = true;
    if (integer() != 1) reject("the file is damaged, or has another byte order; save the mesh as text");
  }
  end_section();
}

std::string_view GmshStream::next_section() {
  if (skip_gmsh_blanks(bytes_, position_) == bytes_.size()) return {};
  const std::string_view heading = word();
  if (heading.size() < 2 || heading.front() != '$') {
    reject(fmt::format("expected a section such as $Nodes, but found {}", excerpt(heading)));
  }
  section_ = heading.substr(1);
  const std::size_t start = last_;
  line();
  last_ = start;
  return section_;
}

void GmshStream::end_section() {
  const std::string_view found = word();
  if (found != fmt::format("$End{}", section_)) {
    reject(fmt::format("expected $End{0}, but found {1}: ${0} holds more than it declares", section_, excerpt(found)));
  }
}

void GmshStream::skip_section() {
  const std::string ending = fmt::format("$End{}", section_);
  position_ = bytes_.find(ending, position_);
  if (position_ == std::string::npos) reject(fmt::format("the file ends before {}", excerpt(ending)));
  position_ += ending.size();
}

std::string_view GmshStream::line() {
  last_ = position_;
  const std::size_t end = std::min(bytes_.find_first_of("\r\n", position_), bytes_.size());
  position_ = std::min(end + (bytes_.compare(end, 2, "\r\n") == 0 ? 2 : 1), bytes_.size());
  return trimmed(std::string_view(bytes_).substr(last_, end - last_));
}

std::string_view GmshStream::word() {
  const std::size_t start = skip_gmsh_blanks(bytes_, position_);
  if (start == bytes_.size()) reject(fmt::format("the file ends inside ${}", section_));
  last_ = start;
  position_ = start + 1;  // Even past a control character, so that every read makes progress.
  while (position_ < bytes_.size() && static_cast<unsigned char>(bytes_[position_]) > ' ') ++position_;
  return std::string_view(bytes_).substr(start, position_ - start);
}

std::int64_t GmshStream::text_integer() {
  const std::string_view text = word();
  const std::optional<std::int64_t> value = parse_integer(text);
  if (!value) reject(fmt::format("expected a whole number in ${}, but found {}", section_, excerpt(text)));
  return *value;
}

Index GmshStream::plausible(std::int64_t count) const {
  const auto left = static_cast<Index>(bytes_.size() - position_);
  if (count < 0 || count > left) {
    reject(fmt::format("${} declares a count of {}, but only {} bytes of the file are left", section_, count, left));
  }
  return count;
}

Index GmshStream::count_line() {
  const Index count = plausible(text_integer());
  line();
  return count;
}

std::int64_t GmshStream::integer() { return binary_ ? raw<std::int32_t>() : text_integer(); }

std::int64_t GmshStream::tag() { return wide_tags_ ? raw<std::int64_t>() : integer(); }

Index GmshStream::count() { return plausible(tag()); }

double GmshStream::real() {
  if (binary_) return raw<double>();
  const std::string_view text = word();
  const std::optional<double> value = parse_real(text);
  if (!value) reject(fmt::format("expected a finite number in ${}, but found {}", section_, excerpt(text)));
  return *value;
}

void GmshStream::skip_real() {
  if (binary_) {
    raw<double>();
  } else {
    word();
  }
}

void GmshStream::reject(const std::string& cause) const {
  if (binary_) refuse("{}, byte {}: {}", name_, last_, cause);
  refuse_at({name_, 1 + std::count(bytes_.data(), bytes_.data() + last_, '\n')}, "{}", cause);
}

}  // namespace fempinn::detail
