#pragma once

#include <vector>

#include <fempinn/io/abaqus/outline.hpp>

namespace fempinn::detail {

/// The supports and loads of a deck's one static step, in order.
struct DeckStep {
  std::vector<const Card*> initial_boundaries;  ///< Those before the step, unless it removes them with OP=NEW.
  std::vector<const Card*> boundaries;
  std::vector<const Card*> loads;  ///< *CLOAD, *DLOAD and *DSLOAD.
};

DeckStep step_of(const Outline& outline, const Place& file);

}  // namespace fempinn::detail
