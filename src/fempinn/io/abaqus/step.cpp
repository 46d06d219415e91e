#include <fempinn/io/abaqus/step.hpp>

namespace fempinn::detail {
namespace {

void add_step_boundary(DeckStep& step, const Card& card) {
  // OP=NEW removes what came before the step, never what the step itself gives. So on loads it does nothing here.
  if (label_key(card.value("OP")) == "NEW") {
    if (!step.boundaries.empty() && !step.initial_boundaries.empty()) {
      refuse_at(card.place,
                "*BOUNDARY with OP=NEW follows one without it, so it is not clear whether the supports from before "
                "the step are kept; give OP=NEW on the step's first *BOUNDARY");
    }
    step.initial_boundaries.clear();
  }
  step.boundaries.push_back(&card);
}

/// The increments make no difference to a linear answer, but a load whose keyword was lost must not pass for them.
void check_static_data(const Card& card) {
  if (card.lines.size() > 1) refuse_at(card.lines[1].place, "*STATIC takes one data line");
  for (const DataLine& line : card.lines) {
    const Fields fields(line);
    for (std::size_t i = 0; i < fields.size(); ++i) fields.real_or_zero(i, "a time of *STATIC");
  }
}

}  // namespace

DeckStep step_of(const Outline& outline, const Place& file) {
  DeckStep step;
  const Card* begun = nullptr;
  bool is_static = false, has_ended = false;
  for (const Card* card : outline.model().cards) {
    const std::string& keyword = card->keyword;
    const bool is_load = keyword == "CLOAD" || keyword == "DLOAD" || keyword == "DSLOAD";
    if (keyword == "STEP") {
      begun = card;
    } else if (keyword == "BOUNDARY" && !begun) {
      step.initial_boundaries.push_back(card);
    } else if (is_load || keyword == "BOUNDARY" || keyword == "STATIC" || keyword == "ENDSTEP") {
      if (!begun || has_ended) refuse_at(card->place, "{} must stand between *STEP and *END STEP", card->title());
      if (is_load) step.loads.push_back(card);
      if (keyword == "BOUNDARY") add_step_boundary(step, *card);
      if (keyword == "STATIC") check_static_data(*card);
      is_static |= keyword == "STATIC";
      has_ended = keyword == "ENDSTEP";
    }
  }
  if (!begun) {
    refuse_at(file,
              "the deck has no *STEP, so there is nothing to solve. To use its mesh, name it in a problem file "
              "(.toml) that gives the materials, supports and loads");
  }
  if (!has_ended) refuse_at(begun->place, "*STEP has no *END STEP; is the file complete?");
  if (!is_static) refuse_at(begun->place, "*STEP has no *STATIC");
  return step;
}

}  // namespace fempinn::detail
