#include <fempinn/io/abaqus/step.hpp>

#include <cmath>

namespace fempinn::detail {
namespace {

bool is_stress_load(std::string_view keyword) {
  return keyword == "CLOAD" || keyword == "DLOAD" || keyword == "DSLOAD";
}

bool is_heat_load(std::string_view keyword) {
  return keyword == "CFLUX" || keyword == "DFLUX" || keyword == "DSFLUX" || keyword == "FILM" || keyword == "SFILM";
}

/// Only a law with a state depends on the increments, but a load whose keyword was lost must not pass for them.
int increments_of(const Card& procedure) {
  if (procedure.lines.size() > 1) refuse_at(procedure.lines[1].place, "{} takes one data line", procedure.title());
  if (procedure.lines.empty()) return 1;
  const Fields fields(procedure.lines[0]);
  std::vector<double> times(std::max<std::size_t>(fields.size(), 2));
  for (std::size_t i = 0; i < fields.size(); ++i) times[i] = fields.real_or_zero(i, "a time of " + procedure.title());
  const double count = times[0] > 0 ? std::ceil((times[1] > 0 ? times[1] : 1) / times[0] - 1e-6) : 1;
  // Increments that are not DIRECT grow.
  return static_cast<int>(std::clamp<double>(count, 1, procedure.find("DIRECT") ? limits::increments : 20));
}

class AnalysisReader {
 public:
  void read(const Card& card) {
    const std::string& keyword = card.keyword;
    const bool is_procedure = keyword == "STATIC" || keyword == "HEATTRANSFER";
    const bool is_load = is_stress_load(keyword) || is_heat_load(keyword);
    if (keyword == "STEP") return begin(card);
    if (keyword == "INITIALCONDITIONS") return analysis_.initial_temperatures.push_back(&card);
    if (keyword == "BOUNDARY" && analysis_.steps.empty()) return analysis_.initial_boundaries.push_back(&card);
    if (!is_load && !is_procedure && keyword != "BOUNDARY" && keyword != "TEMPERATURE" && keyword != "ENDSTEP") return;
    if (!is_open_) refuse_at(card.place, "{} must stand between *STEP and *END STEP", card.title());
    DeckStep& step = analysis_.steps.back();
    if (is_load) step.loads.push_back(&card);
    if (keyword == "BOUNDARY") step.boundaries.push_back(&card);
    if (keyword == "TEMPERATURE") step.temperatures.push_back(&card);
    if (is_procedure) take_procedure(card);
    if (keyword == "ENDSTEP") end(step);
  }

  DeckAnalysis finish(const Place& file) && {
    if (analysis_.steps.empty()) {
      refuse_at(file,
                "the deck has no *STEP, so there is nothing to solve. To use its mesh, name it in a problem file "
                "(.toml) that gives the materials, supports and loads");
    }
    require_end();
    for (const DeckStep& step : analysis_.steps) {
      if (analysis_.steps.size() == 1 || !step.card->find("PERTURBATION")) continue;
      refuse_at(step.card->place, "*STEP with PERTURBATION is not supported in a deck of several steps");
    }
    if (analysis_.unknown == Unknown::scalar) analysis_.large_deformation = nullptr;
    return std::move(analysis_);
  }

 private:
  void require_end() const {
    if (is_open_) refuse_at(analysis_.steps.back().card->place, "*STEP has no *END STEP; is the file complete?");
  }

  /// In both solvers, NLGEOM lasts into the later steps.
  void begin(const Card& card) {
    require_end();
    if (card.find("NLGEOM")) {
      const bool is_large = label_key(card.value("NLGEOM")) != "NO";
      if (analysis_.steps.empty() && is_large) analysis_.large_deformation = &card;
      if (is_large != (analysis_.large_deformation != nullptr)) {
        refuse_at(card.place, "*STEP with another NLGEOM than the first step's is not supported");
      }
      if (is_large && card.find("PERTURBATION"))
        refuse_at(card.place, "*STEP with both NLGEOM and PERTURBATION is not supported");
    }
    analysis_.steps.push_back({&card});
    is_open_ = true;
    has_procedure_ = false;
  }

  void take_procedure(const Card& card) {
    const Unknown unknown = card.keyword == "STATIC" ? Unknown::displacement : Unknown::scalar;
    if (unknown == Unknown::scalar && !card.find("STEADYSTATE")) {
      refuse_at(card.place, "*HEAT TRANSFER without STEADY STATE is not supported: there is no time");
    }
    if ((has_procedure_ || analysis_.steps.size() > 1) && unknown != analysis_.unknown) {
      refuse_at(card.place,
                "*STATIC and *HEAT TRANSFER in one deck are not supported. A problem file (.toml) can solve the heat "
                "and then the stress");
    }
    analysis_.unknown = unknown;
    analysis_.steps.back().increments = increments_of(card);
    has_procedure_ = true;
  }

  void end(const DeckStep& step) {
    if (!has_procedure_) refuse_at(step.card->place, "*STEP has no *STATIC or *HEAT TRANSFER");
    const bool is_heat = analysis_.unknown == Unknown::scalar;
    for (const auto* cards : {&step.loads, &step.temperatures}) {
      for (const Card* card : *cards) {
        if (is_heat_load(card->keyword) == is_heat) continue;
        refuse_at(card->place, "{} is not supported in a step of {}", card->title(),
                  is_heat ? "*HEAT TRANSFER" : "*STATIC");
      }
    }
    is_open_ = false;
  }

  DeckAnalysis analysis_;
  bool is_open_ = false, has_procedure_ = false;
};

}  // namespace

DeckAnalysis analysis_of(const Outline& outline, const Place& file) {
  AnalysisReader reader;
  for (const Card* card : outline.model().cards) reader.read(*card);
  return std::move(reader).finish(file);
}

bool starts_anew(std::span<const Card* const> cards, bool matters) {
  const auto renewing =
      std::ranges::find_if(cards, [](const Card* card) { return label_key(card->value("OP")) == "NEW"; });
  if (renewing == cards.end()) return false;
  if (renewing != cards.begin() && matters) {
    refuse_at((*renewing)->place,
              "{0} with OP=NEW follows one without it, so it is not clear whether those from before the step are kept; "
              "give OP=NEW on the step's first {0}",
              (*renewing)->title());
  }
  return true;
}

}  // namespace fempinn::detail
