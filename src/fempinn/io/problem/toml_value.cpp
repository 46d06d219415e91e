#include <fempinn/io/problem/toml_value.hpp>

// toml++ asserts that a table's heading starts with a key, and then goes on to report one that does not. As an
// assertion that aborts, and under NDEBUG it is an assumption that the compiler may act on, so it has to be neither.
#pragma push_macro("NDEBUG")
#undef NDEBUG
#define TOML_ASSERT(condition) static_assert(true)
#include <toml++/toml.h>
#pragma pop_macro("NDEBUG")

#include <algorithm>
#include <set>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/problem/toml_cure.hpp>
#include <fempinn/io/problem/toml_nesting.hpp>

namespace fempinn::detail {
namespace {

TomlValue toml_value_of(const toml::node& node, const std::string& key, std::string_view file, int depth) {
  TomlValue entry{key, {file, depth == 0 ? 0 : node.source().begin.line}};
  if (const toml::table* table = node.as_table()) {
    entry.kind = TomlValue::Kind::table;
    std::set<std::string> keys;
    for (const auto& [name, value] : *table) {
      // Every item of a list has a copy of its key.
      if (name.length() > limits::name_bytes) {
        refuse_at({file, name.source().begin.line}, "the key {} is longer than {} bytes", excerpt(name.str()),
                  limits::name_bytes);
      }
      TomlValue& item = entry.items.emplace_back(toml_value_of(value, canonical_name(name.str()), file, depth + 1));
      item.spelling = name.str();
      if (!keys.insert(item.key).second) refuse_at(item.place, "{} is given in two spellings", excerpt(item.key));
    }
    std::stable_sort(entry.items.begin(), entry.items.end(),
                     [](const TomlValue& a, const TomlValue& b) { return a.place.line < b.place.line; });
  } else if (const toml::array* array = node.as_array()) {
    if (array->size() > limits::selections) {
      refuse_at(entry.place, "{} has more than {} items", excerpt(key), limits::selections);
    }
    entry.kind = TomlValue::Kind::list;
    for (const toml::node& item : *array) entry.items.push_back(toml_value_of(item, key, file, depth + 1));
  } else if (const auto* text = node.as_string()) {
    entry.scalar = trimmed(text->get());
    if (entry.scalar.size() > limits::text_bytes) {
      refuse_at(entry.place, "the value of {} is longer than {} bytes", excerpt(key), limits::text_bytes);
    }
  } else if (const auto* whole = node.as_integer()) {
    entry.scalar = std::to_string(whole->get());
  } else if (const auto* real = node.as_floating_point()) {
    entry.scalar = fmt::format("{}", real->get());
  } else if (const auto* truth = node.as_boolean()) {
    entry.scalar = truth->get() ? "true" : "false";
  } else {
    refuse_at(entry.place, "{} cannot be a date or a time", excerpt(key));
  }
  return entry;
}

}  // namespace

void TomlValue::allow_keys(std::initializer_list<const char*> keys) const {
  if (kind != Kind::table) refuse_at(place, "'{}' must be a table", key);
  const std::vector<std::string> known(keys.begin(), keys.end());
  for (const TomlValue& item : items) {
    if (std::find(known.begin(), known.end(), item.key) != known.end()) continue;
    refuse_at(item.place, "unknown key {}{}; {}", excerpt(item.key), key.empty() ? "" : " in '" + key + "'",
              suggestion(item.key, known));
  }
}

const TomlValue* TomlValue::find(std::string_view name) const {
  const auto found = std::find_if(items.begin(), items.end(), [&](const TomlValue& item) { return item.key == name; });
  return found == items.end() ? nullptr : &*found;
}

const TomlValue& TomlValue::at(std::string_view name) const {
  const TomlValue* found = find(name);
  if (!found) refuse_at(place, "{} needs '{}'", key.empty() ? "the file" : "'" + key + "'", name);
  return *found;
}

std::span<const TomlValue> TomlValue::each() const {
  return kind == Kind::list ? std::span(items) : std::span(this, 1);
}

const std::string& TomlValue::text() const {
  if (kind != Kind::scalar) refuse_at(place, "{} must be one value, not a list or a table", excerpt(key));
  return scalar;
}

double TomlValue::real() const {
  const std::optional<double> value = parse_real(text());
  if (!value) refuse_at(place, "'{}' must be a finite number, but is {}", key, excerpt(scalar));
  return *value;
}

std::int64_t TomlValue::integer() const {
  const std::optional<std::int64_t> value = parse_integer(text());
  if (!value) refuse_at(place, "'{}' must be a whole number, but is {}", key, excerpt(scalar));
  return *value;
}

Point TomlValue::vector(bool is_plane) const {
  if (kind != Kind::list || (items.size() != 3 && (items.size() != 2 || !is_plane)))
    refuse_at(place, "'{}' must be three numbers, as [0, 0, -1]", key);
  return {items[0].real(), items[1].real(), items.size() == 3 ? items[2].real() : 0};
}

TomlValue read_toml(const std::string& file) { return parse_toml(read_source(file, limits::problem_bytes), file); }

TomlValue parse_toml(const std::string& text, const std::string& file) {
  if (text.size() > limits::problem_bytes) refuse("{} is longer than {} bytes", file, limits::problem_bytes);
  check_toml_nesting(text, file);
  try {
    return toml_value_of(toml::parse(text), "", file, 0);
  } catch (const toml::parse_error& error) {
    const Place place{file, error.source().begin.line};
    const std::string cure = toml_cure(text, place.line);
    refuse_at(place, "this is not valid TOML. {}", cure.empty() ? error.description() : std::string_view(cure));
  }
}

}  // namespace fempinn::detail
