#include <fempinn/io/problem/toml_cure.hpp>

#include <algorithm>
#include <cctype>

#include <fempinn/io/model/source_text.hpp>

namespace fempinn::detail {
namespace {

constexpr std::string_view toml_digits = "0123456789";

std::string_view numbered_line(std::string_view text, Index line) {
  for (; line > 1 && !text.empty(); --line) text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return text.substr(0, text.find('\n'));
}

/// The line without its comment, and with blanks for what is in straight quotes.
std::string outside_strings(std::string_view line) {
  std::string bare;
  char quote = 0;
  for (const char c : line) {
    if (quote == 0 && c == '#') break;
    const bool is_quote = quote == 0 ? c == '"' || c == '\'' : c == quote;
    bare += quote == 0 && !is_quote ? c : ' ';
    if (is_quote) quote = quote == 0 ? c : '\0';
  }
  return bare;
}

bool has_any(std::string_view text, std::initializer_list<std::string_view> marks) {
  return std::ranges::any_of(marks, [&](std::string_view mark) { return text.find(mark) != std::string_view::npos; });
}

/// A number of Fortran's, as TOML writes it: 1000. as 1000.0, .3 as 0.3, and 1d3 as 1e3.
std::string toml_spelling(std::string_view number) {
  std::string spelled(number);
  if (const std::size_t letter = spelled.find_first_of("dD"); letter != std::string::npos) spelled[letter] = 'e';
  const std::size_t point = spelled.find('.');
  if (point == std::string::npos) return spelled;
  if (spelled.find_first_of(toml_digits, point) != point + 1) spelled.insert(point + 1, "0");
  if (spelled.find_first_of(toml_digits) > point) spelled.insert(point, "0");
  return spelled;
}

std::string cure_of_numbers(std::string_view rest) {
  while (!rest.empty()) {
    const std::string_view word = rest.substr(0, rest.find_first_of(" \t\r=,[]{}"));
    if (parse_real(word) && toml_spelling(word) != word) {
      return fmt::format("A number has a digit on both sides of its point, and an e for its exponent: write {} for {}",
                         excerpt(toml_spelling(word)), excerpt(word));
    }
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
  }
  return {};
}

/// Advice on `value`, which is all that follows the '=' of a key. A list or a table gets none.
std::string cure_of_value(std::string_view value) {
  if (value.empty() || has_any(value, {"[", "]", "{", "}", "="})) return {};
  if (std::isalpha(static_cast<unsigned char>(value[0])) && value != "true" && value != "false") {
    return fmt::format("Text goes in quotes: put \" on both sides of {}", excerpt(value));
  }
  if (!has_any(value, {","})) return {};
  return "A number has a decimal point and no commas, and a list goes in brackets, as [0, 0, -1.5]";
}

}  // namespace

std::string toml_cure(std::string_view text, Index line) {
  const std::string_view whole = numbered_line(text, line);
  const std::string bare = outside_strings(whole);
  // A string may open with a straight quote and end with a curly one.
  if (has_any(whole.substr(0, bare.size()), {"\u201C", "\u201D", "\u201E", "\u2018", "\u2019"})) {
    return "It has curly quotes, as a word processor makes them: type straight ones (\") in their place";
  }
  if (has_any(bare, {"\u2212", "\u2013"})) return "It has a long dash: type a plain minus (-) in its place";
  if (std::string cure = cure_of_numbers(bare); !cure.empty()) return cure;
  const std::size_t equals = bare.find('=');
  if (equals == std::string::npos) return {};
  const std::string_view value = trimmed(whole.substr(equals + 1, bare.size() - equals - 1));
  if (value.starts_with('"') && has_any(value, {"\\"})) {
    return "A backslash in double quotes starts an escape: write a path with / or in single quotes";
  }
  return cure_of_value(value);
}

}  // namespace fempinn::detail
