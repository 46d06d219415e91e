#pragma once

#include <map>
#include <string>
#include <vector>

#include <fempinn/io/abaqus/sets.hpp>

namespace fempinn::detail {

/// The material of each element. A material is read only if a section uses it.
class Sections {
 public:
  Sections(const Deck& deck, const DeckAssembly& assembly, DeckSets& sets, std::vector<std::string>& notes);

  double young(Index element) const { return of_element_[element]->young; }
  double poisson(Index element) const { return of_element_[element]->poisson; }
  /// For the load at `needed_at`, which is refused if the material has none.
  double density(Index element, const Place& needed_at);

 private:
  struct MaterialCards {
    const Card* card = nullptr;
    std::vector<const Card*> options;
    bool is_read = false;
    double young = 0;
    double poisson = 0;
    std::optional<double> density;
  };

  void find_materials(const Deck& deck);
  MaterialCards& material_of(const Card& section);

  std::map<std::string, MaterialCards> materials_;
  std::vector<MaterialCards*> of_element_;
};

/// Refuses a *SOLID SECTION that makes a truss or a plane element of a marker, and notes the markers that have none.
void check_markers(const DeckAssembly& assembly, const DeckSets& sets, std::vector<std::string>& notes);

}  // namespace fempinn::detail
