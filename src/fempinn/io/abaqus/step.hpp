#pragma once

#include <span>
#include <vector>

#include <algorithm>
#include <fempinn/fem/body_law.hpp>
#include <fempinn/io/abaqus/outline.hpp>

namespace fempinn::detail {

/// What one step changes, in the order of the deck.
struct DeckStep {
  const Card* card = nullptr;
  std::vector<const Card*> boundaries, loads, temperatures;
  int increments = 1;  ///< Its period, divided by its first increment.
};

/// A deck's steps. All are static or all conduct heat, and all or none are at large deformation.
struct DeckAnalysis {
  Unknown unknown = Unknown::displacement;
  const Card* large_deformation = nullptr;  ///< What asks for it, if anything does.
  std::vector<const Card*> initial_boundaries, initial_temperatures;
  std::vector<DeckStep> steps;

  bool has_film() const {
    const auto is_film = [](const Card* card) { return card->keyword.ends_with("FILM"); };
    return std::ranges::any_of(steps, [&](const DeckStep& step) { return std::ranges::any_of(step.loads, is_film); });
  }
  bool changes_temperature() const {
    return std::ranges::any_of(steps, [](const DeckStep& step) { return !step.temperatures.empty(); });
  }
};

DeckAnalysis analysis_of(const Outline& outline, const Place& file);

/// Whether a step's cards of one kind remove, by OP=NEW, what came before the step. If that `matters`, it refuses
/// cards that leave it unclear.
bool starts_anew(std::span<const Card* const> cards, bool matters);

}  // namespace fempinn::detail
