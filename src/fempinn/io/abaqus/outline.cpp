#include <fempinn/io/abaqus/outline.hpp>

#include <algorithm>
#include <map>

namespace fempinn::detail {
namespace {

struct DeckPart {
  const Card* card = nullptr;
  std::vector<const Card*> cards;
  std::size_t items = 0;  ///< What it costs to read them once more.
};

std::size_t items_in(const Card& card) {
  std::size_t bytes = 0, commas = 0;
  for (const DataLine& line : card.lines) {
    bytes += line.text.size();
    commas += std::count(line.text.begin(), line.text.end(), ',');
  }
  // A node of an element is a number, but a member of a set may be a name to look up.
  const bool is_mesh = card.keyword == "NODE" || card.keyword == "ELEMENT";
  return items_per_card + card.parameters.size() + card.lines.size() + bytes / 32 + (is_mesh ? commas / 8 : commas);
}

/// Puts the cards of its part before an instance's own.
void fill_instance(Scope& scope, const std::map<std::string, DeckPart>& parts, Allowance& allowance) {
  const Card& card = *scope.instance;
  const std::string_view name = card.required("PART");
  const auto part = parts.find(label_key(name));
  if (part == parts.end()) {
    std::vector<std::string> names;
    names.reserve(parts.size());
    for (const auto& [key, other] : parts) names.push_back(label_text(other.card->value("NAME")));
    refuse_at(card.place, "there is no *PART named {}; {}", excerpt(name), names_there_are(name, names));
  }
  allowance.spend(part->second.items, card.place);
  scope.cards.insert(scope.cards.begin(), part->second.cards.begin(), part->second.cards.end());
}

}  // namespace

Outline outline_of(Deck& deck) {
  Outline outline;
  Scope model;
  std::map<std::string, DeckPart> parts;
  const Card* open = nullptr;  // The *PART or *INSTANCE that has not ended.
  DeckPart* part = nullptr;
  for (const Card& card : deck.cards()) {
    const std::string& keyword = card.keyword;
    const bool belongs_outside = keyword == "PART" || keyword == "INSTANCE" || keyword == "ASSEMBLY" ||
                                 keyword == "ENDASSEMBLY" || keyword == "STEP" || keyword == "BOUNDARY" ||
                                 keyword == "CLOAD" || keyword == "DLOAD" || keyword == "DSLOAD" ||
                                 keyword == "INITIALCONDITIONS" || keyword == "TEMPERATURE" ||
                                 keyword.ends_with("FLUX") || keyword.ends_with("FILM");
    if (open && belongs_outside) {
      refuse_at(card.place, "{} cannot stand inside the {} of line {}", card.title(), open->title(), open->place.line);
    }
    if (keyword == "PART" || keyword == "ASSEMBLY") outline.dialect = Dialect::abaqus;
    if (keyword == "PART") {
      part = &parts[label_key(card.required("NAME"))];
      if (part->card) refuse_at(card.place, "*PART {} is defined twice", excerpt(card.value("NAME")));
      open = part->card = &card;
    } else if (keyword == "INSTANCE") {
      outline.scopes.push_back({label_text(card.required("NAME")), open = &card});
    } else if (keyword == "ENDPART" || keyword == "ENDINSTANCE") {
      if (!open || keyword != "END" + open->keyword) refuse_at(card.place, "{} has no beginning", card.title());
      open = nullptr;
      part = nullptr;
    } else if (keyword == "ASSEMBLY") {
      outline.assembly = label_key(card.value("NAME"));
    } else if (part) {
      part->cards.push_back(&card);
      part->items += items_in(card);
    } else {
      (open ? outline.scopes.back() : model).cards.push_back(&card);
    }
  }
  if (open) refuse_at(open->place, "{} has no *END {}; is the file complete?", open->title(), open->keyword);

  for (Scope& scope : outline.scopes) fill_instance(scope, parts, deck.allowance());
  if (outline.scopes.empty()) {
    // Meshers export parts with no assembly. Each then stands for itself.
    for (const auto& [key, lone] : parts) {
      outline.scopes.push_back({label_text(lone.card->value("NAME")), lone.card, lone.cards});
    }
  }
  outline.scopes.push_back(std::move(model));
  return outline;
}

}  // namespace fempinn::detail
