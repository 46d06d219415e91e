#pragma once

#include <map>
#include <string>
#include <vector>

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/materials.hpp>
#include <fempinn/io/abaqus/sets.hpp>

namespace fempinn::detail {

/// The material of each element, in its axes. A material is read only if a section uses it.
class Sections {
 public:
  Sections(const Deck& deck, const DeckAssembly& assembly, DeckSets& sets, const DeckAnalysis& analysis,
           std::vector<std::string>& notes);

  /// Gives a case its moduli or, where those cannot describe a material, its laws.
  void set_materials(Case& problem) const;
  /// Takes each law to another, which has the same fields.
  void change_laws(std::string_view name, Law (*make)(const Law&));
  /// Where one of the case's laws was given.
  std::string place_of(Index law) const { return entries_[law].material->cards.card->place.text(); }
  /// An element's density for the load at `needed_at`, which is refused if the material has none.
  double density(Index element, const Place& needed_at);
  /// The thickness of a two-dimensional deck. Sections that differ in it are refused.
  double thickness() const;

 private:
  struct UsedMaterial {
    MaterialCards cards;
    std::optional<DeckLaw> law;
    std::optional<double> density;
  };
  struct Entry {
    UsedMaterial* material;
    DeckLaw law;
  };

  void find_materials(const Deck& deck);
  std::int32_t entry_of(const Scope& scope, const Card& section);
  std::vector<double> axes_of(const Scope& scope, const Card& section) const;

  const DeckAssembly& assembly_;
  const DeckAnalysis& analysis_;
  DeckLaws laws_;
  std::map<std::string, UsedMaterial> materials_;
  std::map<std::pair<const Scope*, std::string>, const Card*> orientations_;
  std::map<std::pair<const UsedMaterial*, std::vector<double>>, std::int32_t> entry_places_;
  std::vector<Entry> entries_;
  std::vector<std::int32_t> of_element_;
  std::vector<const Card*> sections_;
};

/// Refuses a *SOLID SECTION that makes a truss or a plane element of a marker, and notes the markers that have none.
void check_markers(const DeckAssembly& assembly, const DeckSets& sets, std::vector<std::string>& notes);

}  // namespace fempinn::detail
