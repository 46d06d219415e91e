#include <fempinn/io/abaqus/cards.hpp>

#include <algorithm>

namespace fempinn::detail {
namespace {

constexpr std::size_t items_per_include = 1000;  ///< Finding a file takes about as long as making so many items.
constexpr std::size_t items_per_byte_split = 4;

std::vector<std::string_view> split_at_commas(std::string_view text) {
  std::vector<std::string_view> values;
  values.reserve(10);
  bool in_quotes = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"') in_quotes = !in_quotes;
    if (text[i] != ',' || in_quotes) continue;
    values.push_back(trimmed(text.substr(start, i - start)));
    start = i + 1;
  }
  values.push_back(trimmed(text.substr(start)));
  while (!values.empty() && values.back().empty()) values.pop_back();
  return values;
}

/// Files that were joined, and text from a web page, have marks that no editor shows before a keyword.
std::string_view without_unseen_start(std::string_view line) {
  // A byte order mark, a no-break space and a zero-width space.
  constexpr std::string_view marks[] = {"\xEF\xBB\xBF", "\xC2\xA0", "\xE2\x80\x8B"};
  for (;;) {
    const auto* mark = std::find_if(std::begin(marks), std::end(marks), [&](auto m) { return line.starts_with(m); });
    if (mark == std::end(marks)) return line;
    line = trimmed(line.substr(mark->size()));
  }
}

/// The lines of a file that are neither blank nor comments, with any of the three line ends.
class DeckLines {
 public:
  DeckLines(std::string_view file, std::string_view text) : rest_(text), place_{file} {}

  std::optional<DataLine> next() {
    while (!rest_.empty()) {
      const auto end = std::find_if(rest_.begin(), rest_.end(), [](char c) { return c == '\n' || c == '\r'; });
      const std::string_view line = without_unseen_start(trimmed({rest_.begin(), end}));
      rest_ = {end, rest_.end()};
      rest_.remove_prefix(rest_.starts_with("\r\n") ? 2 : std::min<std::size_t>(rest_.size(), 1));
      ++place_.line;
      if (!line.empty() && !line.starts_with("**")) return DataLine{line, place_};
    }
    return std::nullopt;
  }

 private:
  std::string_view rest_;
  Place place_;
};

void add_parameters(Card& card, std::span<const std::string_view> words) {
  for (const std::string_view word : words) {
    if (word.empty()) continue;
    if (card.parameters.size() == limits::keyword_parameters) {
      refuse_at(card.place, "{} has more than {} parameters", card.title(), limits::keyword_parameters);
    }
    const std::size_t equals = word.find('=');
    card.parameters.push_back(
        {label_key(word.substr(0, equals)), equals == std::string_view::npos ? "" : trimmed(word.substr(equals + 1))});
  }
}

/// A keyword line that ends in a comma goes on in the next line, but many decks have that comma and then data.
bool holds_parameters(std::string_view line) {
  if (line.starts_with('*')) return false;
  if (line.find('=') != std::string_view::npos) return true;
  const std::string first = label_key(line.substr(0, line.find(',')));
  constexpr std::string_view flags[] = {"GENERATE", "INTERNAL", "UNSORTED", "NLGEOM", "PERTURBATION", "DIRECT", "RIKS"};
  return std::find(std::begin(flags), std::end(flags), first) != std::end(flags);
}

Card read_keyword_line(DataLine line, DeckLines& lines) {
  const std::vector<std::string_view> words = split_at_commas(line.text);
  Card card{label_key(words[0].substr(1)), words[0], {}, {}, line.place};
  if (card.keyword.find_first_of("=;") != std::string::npos) {
    refuse_at(line.place, "a keyword and its parameters are separated by commas, but the line is {}",
              excerpt(line.text));
  }
  add_parameters(card, std::span(words).subspan(1));
  while (line.text.ends_with(',')) {
    DeckLines ahead = lines;
    const std::optional<DataLine> next = ahead.next();
    if (!next || !holds_parameters(next->text)) break;
    lines = ahead;
    line = *next;
    add_parameters(card, split_at_commas(line.text));
  }
  return card;
}

}  // namespace

Fields::Fields(const DataLine& line) : values_(split_at_commas(line.text)), place_(line.place) {}

Fields::Fields(const DataLine& line, std::size_t most, std::string_view form) : Fields(line) {
  if (size() <= most) return;
  refuse_at(place_, "the line has {} values, but should hold {}. Numbers take a decimal point, not a comma", size(),
            form);
}

std::int64_t Fields::integer(std::size_t i, std::string_view what) const {
  const std::optional<std::int64_t> value = parse_integer((*this)[i]);
  if (!value) reject(i, what, "a whole number");
  return *value;
}

double Fields::real(std::size_t i, std::string_view what) const {
  const std::optional<double> value = parse_real((*this)[i]);
  if (!value) reject(i, what, "a finite number");
  return *value;
}

Point Fields::vector(std::size_t first, std::string_view what) const {
  return {real_or_zero(first, what), real_or_zero(first + 1, what), real_or_zero(first + 2, what)};
}

bool Fields::may_be_decimal_comma(std::size_t i) const {
  const std::string_view whole = (*this)[i], fraction = (*this)[i + 1];
  return !whole.empty() && !fraction.empty() && fraction.data() == whole.data() + whole.size() + 1 &&
         whole.find_first_not_of("+-0123456789") == std::string_view::npos && fraction[0] >= '0' &&
         fraction[0] <= '9' && fraction.find('.') == std::string_view::npos;
}

void Fields::reject(std::size_t i, std::string_view what, const char* kind) const {
  const std::string_view text = (*this)[i];
  if (text.empty()) refuse_at(place_, "{} is missing", what);
  const bool has_separator = text.find_first_of(" \t;|") != std::string_view::npos;
  refuse_at(place_, "{} must be {}, but is {}{}", what, kind, excerpt(text),
            has_separator ? "; values are separated by commas" : "");
}

std::string label_key(std::string_view label) {
  std::string key;
  bool in_quotes = false;
  for (const char c : label) {
    if (c == '"') in_quotes = !in_quotes;
    if (c != '"' && (in_quotes || (c != ' ' && c != '\t'))) key += c;
  }
  return upper_case(key);
}

std::string label_text(std::string_view label) {
  std::string text(label);
  std::erase(text, '"');
  return text;
}

const CardParameter* Card::find(std::string_view name) const {
  const auto found =
      std::find_if(parameters.begin(), parameters.end(), [&](const CardParameter& p) { return p.is(name); });
  return found == parameters.end() ? nullptr : &*found;
}

std::string_view Card::value(std::string_view name) const {
  const CardParameter* parameter = find(name);
  return parameter ? parameter->value : std::string_view();
}

std::string_view Card::required(std::string_view name) const {
  const std::string_view text = value(name);
  if (text.empty()) refuse_at(place, "{} needs {}=", title(), name);
  if (name != "INPUT" && text.size() > limits::name_bytes) {
    refuse_at(place, "the {} of {} is longer than {} bytes", name, title(), limits::name_bytes);
  }
  return text;
}

std::string Card::title() const {
  const std::string shown = excerpt(upper_case(typed));
  return shown.substr(1, shown.size() - 2);
}

Deck::Deck(const std::filesystem::path& path) : name_(path.string()) {
  read_file(path, file(), 0);
  if (!cards_.empty()) return;
  const bool is_gmsh = files_.begin()->second.text.find("$MeshFormat") != std::string::npos;
  refuse_at(file(), "it has no keyword lines, so it is not an Abaqus or CalculiX deck{}",
            is_gmsh ? ". It is a Gmsh mesh: rename it to end in .msh" : "");
}

std::vector<std::string> Deck::files() const {
  std::vector<std::string> names;
  names.reserve(files_.size());
  for (const auto& [path, file] : files_) names.push_back(file.name);
  return names;
}

void Deck::read_file(const std::filesystem::path& path, const Place& named_at, int depth) {
  std::error_code missing;  // read_source reports it.
  const auto [entry, is_new] = files_.try_emplace(std::filesystem::canonical(path, missing));
  File& file = entry->second;
  if (file.is_open) refuse_at(named_at, "*INCLUDE goes round in a cycle: {} includes itself", file.name);
  if (is_new) {
    file = {path.string(), read_source(path)};
    allowance_.earn(file.text.size());
  }
  allowance_.spend(items_per_include + items_per_byte_split * file.text.size(), named_at);
  file.is_open = true;
  split_into_cards(file, depth);
  file.is_open = false;
}

void Deck::split_into_cards(const File& file, int depth) {
  DeckLines lines(file.name, file.text);
  while (const std::optional<DataLine> line = lines.next()) {
    if (!line->text.starts_with('*')) {
      if (!cards_.empty()) cards_.back().lines.push_back(*line);  // Above the first keyword it is a title.
      continue;
    }
    const Card card = read_keyword_line(*line, lines);
    allowance_.spend(items_per_card, card.place);
    if (card.keyword != "INCLUDE") cards_.push_back(card);
    if (card.keyword == "INCLUDE" || (card.find("INPUT") && (card.keyword == "NODE" || card.keyword == "ELEMENT"))) {
      include(card, depth + 1);
    }
  }
}

void Deck::include(const Card& card, int depth) {
  if (depth > limits::include_depth)
    refuse_at(card.place, "*INCLUDE is nested more than {} deep", limits::include_depth);
  const std::string name = label_text(card.required("INPUT"));
  bool exists = false;
  // Both solvers look where the job runs, which is beside the main deck. Users often mean beside the including file.
  for (const std::string_view beside : {std::string_view(name_), card.place.file}) {
    const std::filesystem::path path = path_from(std::filesystem::path(beside).parent_path(), name);
    std::error_code error;
    if (std::filesystem::is_regular_file(path, error)) return read_file(path, card.place, depth);
    exists |= std::filesystem::exists(path, error);
  }
  refuse_at(card.place, "{} names {}, but {}", card.title(), excerpt(name),
            exists ? "it is not a regular file" : "there is no such file");
}

}  // namespace fempinn::detail
