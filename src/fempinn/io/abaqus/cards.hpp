// The syntax of a deck: keyword lines with their parameters and data lines, with every include put in its place.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <fempinn/io/model/source_text.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {

struct DataLine {
  std::string_view text;  ///< Never blank.
  Place place;
};

/// The values of a data line. Blanks around them, and commas after the last, are dropped.
class Fields {
 public:
  explicit Fields(const DataLine& line);
  /// Refuses a line with more than `most` values. `form` says what they should be.
  Fields(const DataLine& line, std::size_t most, std::string_view form);

  const Place& place() const { return place_; }
  std::size_t size() const { return values_.size(); }
  /// Empty past the end.
  std::string_view operator[](std::size_t i) const { return i < size() ? values_[i] : std::string_view(); }

  /// `what` names the value in messages.
  std::int64_t integer(std::size_t i, std::string_view what) const;
  double real(std::size_t i, std::string_view what) const;
  double real_or_zero(std::size_t i, std::string_view what) const { return (*this)[i].empty() ? 0 : real(i, what); }
  /// Three values from `first` on, of which any may be blank for zero.
  Point vector(std::size_t first, std::string_view what) const;
  /// Whether value `i` and the next could be one number, as "1,5" could.
  bool may_be_decimal_comma(std::size_t i) const;

 private:
  [[noreturn]] void reject(std::size_t i, std::string_view what, const char* kind) const;

  std::vector<std::string_view> values_;
  Place place_;
};

/// A label as Abaqus compares them: in capitals, and with no blanks but those in quotes.
std::string label_key(std::string_view label);
/// A label as the user wrote it, without its quotes.
std::string label_text(std::string_view label);

struct CardParameter {
  std::string name;  ///< The name as a `label_key`.
  std::string_view value;

  /// Three letters or more stand for the whole name.
  bool is(std::string_view whole) const { return name == whole || (name.size() >= 3 && whole.starts_with(name)); }
};

struct Card {
  std::string keyword;  ///< The keyword as a `label_key`: "SOLIDSECTION".
  std::string_view typed;
  std::vector<CardParameter> parameters;
  std::vector<DataLine> lines;
  Place place;

  const CardParameter* find(std::string_view name) const;
  /// The value of a parameter, as it was typed; empty if it is absent.
  std::string_view value(std::string_view name) const;
  std::string_view required(std::string_view name) const;
  /// For messages: "*SOLID SECTION".
  std::string title() const;
};

/// What it costs to keep, screen and read a keyword line, in the items of an Allowance.
inline constexpr std::size_t items_per_card = 64;

/// Cards, and the text that they point into.
class Deck {
 public:
  explicit Deck(const std::filesystem::path& path);
  Deck(const Deck&) = delete;
  Deck& operator=(const Deck&) = delete;

  const std::vector<Card>& cards() const { return cards_; }
  Place file() const { return {name_}; }
  std::vector<std::string> files() const;
  Allowance& allowance() { return allowance_; }

 private:
  struct File {
    std::string name;
    std::string text;
    bool is_open = false;
  };

  void read_file(const std::filesystem::path& path, const Place& named_at, int depth);
  void split_into_cards(const File& file, int depth);
  void include(const Card& card, int depth);

  std::string name_;
  std::map<std::filesystem::path, File> files_;  ///< By canonical path.
  std::vector<Card> cards_;
  Allowance allowance_;
};

}  // namespace fempinn::detail
