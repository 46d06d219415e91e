#pragma once

#include <map>
#include <optional>

#include <fempinn/io/abaqus/step.hpp>
#include <fempinn/physics/law.hpp>

namespace fempinn::detail {

/// A *MATERIAL and the options that follow it.
struct MaterialCards {
  const Card* card = nullptr;
  std::vector<const Card*> options;

  /// The option with this keyword, or null if the material has none. A second one is refused.
  const Card* option(std::string_view keyword) const;
  /// The density for the load at `needed_at`, which is refused if the material has none.
  double density(const Place& needed_at) const;
};

struct DeckLaw {
  Law law;
  std::vector<double> fields;
  /// Whether it is isotropic, linear and constant. Its fields then start with Young's modulus and Poisson's ratio, or
  /// with the conductivity.
  bool is_plain = false;
  bool has_axes = false;  ///< Whether an orientation makes a difference to it.
};

/// Makes laws of materials. Those that differ only in their constants share their formulas.
class DeckLaws {
 public:
  DeckLaws(const DeckAnalysis& analysis, Dialect dialect) : analysis_(analysis), dialect_(dialect) {}

  DeckLaw of(const MaterialCards& material);
  /// Returns make(law), which is computed only once for each law and `name`.
  const Law& derived(const Law& law, std::string_view name, Law (*make)(const Law&));

 private:
  const DeckAnalysis& analysis_;
  Dialect dialect_;
  std::map<std::string, Law> constant_;
  std::map<std::pair<const void*, std::string_view>, Law> derived_;
};

}  // namespace fempinn::detail
