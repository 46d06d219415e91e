#include <fempinn/io/problem/toml_nesting.hpp>

#include <algorithm>

#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {
namespace {

/// The position after the string that begins at `start`, of any of the four kinds.
std::size_t end_of_toml_string(std::string_view text, std::size_t start) {
  const char quote = text[start];
  const std::string triple(3, quote);
  const std::string_view delimiter = text.substr(start, text.substr(start, 3) == triple ? 3 : 1);
  std::size_t at = start + delimiter.size();
  while (at < text.size() && !text.substr(at).starts_with(delimiter)) at += quote == '"' && text[at] == '\\' ? 2 : 1;
  // Quotes just before three closing ones belong to the string.
  return std::min(delimiter.size() == 3 ? text.find_first_not_of(quote, at) : at + 1, text.size());
}

}  // namespace

void check_toml_nesting(std::string_view text, std::string_view file) {
  Index brackets = 0, dots = 0;
  for (std::size_t at = 0; at < text.size();) {
    const char c = text[at];
    if (c == '[' || c == '{') ++brackets;
    if (c == ']' || c == '}') --brackets;
    if (c == '.') ++dots;
    if (c == ',' || c == '=' || c == '\n') dots = 0;
    if (std::max(brackets, dots) > limits::problem_depth) {
      refuse_at({file, 1 + std::count(text.begin(), text.begin() + at, '\n')},
                "keys or values are nested more than {} deep", limits::problem_depth);
    }
    at = c == '#' ? text.find('\n', at) : c == '"' || c == '\'' ? end_of_toml_string(text, at) : at + 1;
  }
}

}  // namespace fempinn::detail
