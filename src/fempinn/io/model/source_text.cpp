#include <fempinn/io/model/source_text.hpp>

#include <algorithm>
#include <cerrno>
#include <charconv>
#include <cmath>
#include <fstream>

#include <fempinn/core/process_memory.hpp>
#include <fempinn/core/spelling.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_excerpt_bytes = 100;
constexpr std::size_t most_names_listed = 100;
constexpr std::size_t most_names_compared = 2000;

template <class Number>
std::optional<Number> parse_whole_text(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

}  // namespace

std::string Place::text() const { return line > 0 ? fmt::format("{}, line {}", file, line) : std::string(file); }

std::string read_source(const std::filesystem::path& path, std::size_t most_bytes) {
  const auto cannot_read = [&](const std::string& cause) { refuse("{}: cannot be read: {}", path.string(), cause); };
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) cannot_read(error ? error.message() : "it is not a regular file");
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  if (error) cannot_read(error.message());
  if (size > most_bytes) cannot_read("it is larger than the limit of " + bytes_text(most_bytes));

  std::ifstream file(path, std::ios::binary);
  if (!file) cannot_read(std::generic_category().message(errno));
  std::string bytes;
  const auto read_up_to = [&](std::size_t end) {
    const std::size_t start = bytes.size();
    bytes.resize(end);
    if (!file.read(&bytes[start], static_cast<std::streamsize>(end - start)))
      cannot_read("it ends before its stated size");
  };
  read_up_to(std::min<std::size_t>(size, 8));
  if (bytes.find('\0') != std::string::npos) cannot_read("it is UTF-16 or not text at all; save it as UTF-8");
  require_memory(static_cast<double>(size), path.string());
  read_up_to(size);
  if (bytes.starts_with("\xEF\xBB\xBF")) bytes.erase(0, 3);
  return bytes;
}

std::filesystem::path path_from(const std::filesystem::path& folder, std::string name) {
  std::replace(name.begin(), name.end(), '\\', '/');
  return folder / name;
}

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n\f\x1a";  // DOS editors end a file with 0x1a.
  const std::size_t first = text.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(blanks) + 1 - first);
}

std::string upper_case(std::string_view text) {
  std::string upper(text);
  for (char& c : upper) {
    if (c >= 'a' && c <= 'z') c = static_cast<char>(c - 'a' + 'A');
  }
  return upper;
}

std::optional<double> parse_real(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  std::optional<double> value = parse_whole_text<double>(text);
  if (!value) {
    std::string plain(text);
    if (const std::size_t letter = plain.find_first_of("dD"); letter != std::string::npos) {
      plain[letter] = 'e';
    } else if (const std::size_t sign = plain.find_first_of("+-", 1); sign != std::string::npos) {
      if (plain.find('.') > sign) return std::nullopt;  // "1-3" is more likely a range.
      plain.insert(sign, 1, 'e');
    }
    value = parse_whole_text<double>(plain);
  }
  return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  if (const auto whole = parse_whole_text<std::int64_t>(text)) return whole;
  const std::optional<double> real = parse_real(text);
  if (!real || std::abs(*real) > 0x1p53 || *real != std::floor(*real)) return std::nullopt;
  return static_cast<std::int64_t>(*real);
}

std::string excerpt(std::string_view text) {
  std::size_t length = std::min(text.size(), most_excerpt_bytes);
  while (length > 0 && length < text.size() && (text[length] & 0xC0) == 0x80)
    --length;  // Not within a UTF-8 character.
  std::string shown(text.substr(0, length));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return "'" + shown + (text.size() > most_excerpt_bytes ? "...'" : "'");
}

std::string names_there_are(std::string_view wrong, std::span<const std::string> names) {
  if (names.empty()) return "there are none";
  const std::string nearest =
      nearest_name(wrong.substr(0, most_excerpt_bytes), names.first(std::min(names.size(), most_names_compared)));
  std::string text = nearest.empty() ? "there are " : "did you mean " + excerpt(nearest) + "? There are ";
  const std::size_t listed = std::min(names.size(), most_names_listed);
  for (std::size_t i = 0; i < listed; ++i) text += (i > 0 ? ", " : "") + excerpt(names[i]);
  return listed < names.size() ? fmt::format("{} and {} more", text, names.size() - listed) : text;
}

void Allowance::spend(std::size_t items, const Place& place) {
  left_ -= static_cast<Index>(items);
  if (left_ >= 0) return;
  refuse_at(
      place,
      "the file expands too far: its arrays, includes, instances, ranges, loads and uses of sets pass the limit of {} "
      "items, and {} more for each byte of input",
      limits::free_items, limits::items_per_source_byte);
}

}  // namespace fempinn::detail
