#include <fempinn/core/spelling.hpp>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace fempinn::detail {
namespace {

/// The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> before(b.size() + 1), last(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    before.swap(last);
    last.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({last[j] + 1, row[j - 1] + 1, last[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], before[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string canonical_name(std::string_view name) {
  constexpr std::string_view blanks = " \t\r\n";
  const std::size_t first = name.find_first_not_of(blanks);
  if (first == std::string_view::npos) return {};
  std::string canonical(name.substr(first, name.find_last_not_of(blanks) + 1 - first));
  for (char& c : canonical) {
    c = c == '-' || c == ' ' ? '_' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return canonical;
}

std::string nearest_name(std::string_view word, std::span<const std::string> names) {
  const std::string typed = canonical_name(word);
  std::string nearest;
  std::size_t least = std::string::npos;
  for (const std::string& name : names) {
    const std::string known = canonical_name(name);
    const std::size_t distance = edit_distance(typed, known);
    const std::size_t shorter = std::min(typed.size(), known.size());
    // "batch_size" for "batch", and "tol" for "tolerance".
    const bool shares_stem = shorter >= 3 && (typed.find(known) != std::string::npos || known.starts_with(typed));
    if ((shares_stem || distance <= (shorter + 1) / 3) && distance < least) {
      least = distance;
      nearest = name;
    }
  }
  return nearest;
}

std::string suggestion(std::string_view word, std::span<const std::string> names) {
  const std::string nearest = nearest_name(word, names);
  return nearest.empty() ? "expected one of " + join(names) : "did you mean '" + nearest + "'?";
}

std::string join(std::span<const std::string> words, std::string_view separator) {
  std::string text;
  for (const std::string& word : words) {
    if (&word != words.data()) text += separator;
    text += word;
  }
  return text;
}

}  // namespace fempinn::detail
