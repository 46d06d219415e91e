#pragma once

#include <string>
#include <vector>

#include <fempinn/io/abaqus/cards.hpp>
#include <fempinn/io/abaqus/element_types.hpp>

namespace fempinn::detail {

/// The cards that share one numbering of nodes and elements: an instance, or the model outside all instances.
struct Scope {
  std::string name;                ///< The instance's name, or empty for the model.
  const Card* instance = nullptr;  ///< Its data lines place it.
  std::vector<const Card*> cards;  ///< The cards of its part, and then its own.
};

/// The cards of a deck by where they apply. A part that has no instance is left out, as it is by Abaqus.
struct Outline {
  std::string assembly;                 ///< The assembly's name, as a `label_key`.
  std::vector<Scope> scopes;            ///< The instances, and last the model.
  Dialect dialect = Dialect::calculix;  ///< Only Abaqus reads *PART and *ASSEMBLY.

  const Scope& model() const { return scopes.back(); }
};

Outline outline_of(Deck& deck);

}  // namespace fempinn::detail
