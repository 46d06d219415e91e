#pragma once

#include <set>

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/freedoms.hpp>
#include <fempinn/io/abaqus/sections.hpp>

namespace fempinn::detail {

/// What one data line applies.
struct DeckLoad {
  enum class Kind { concentrated, pressure, traction, film, per_volume, gravity, centrifugal };

  Kind kind;
  std::string family;  ///< The keyword whose OP=NEW removes it.
  std::string type;    ///< As "TRVEC", without the number of a face.
  std::string set;
  Place place;
  Point value{};  ///< A magnitude is its first component. A film has its ambient temperature and its coefficient.
  Point origin{}, axis{};      ///< The axis of rotation of a centrifugal load.
  std::vector<Index> targets;  ///< Degrees of freedom in their nodes' axes, faces, or elements.
  std::vector<int> senses;     ///< For a pressure, the OrientedFace::sense of each face.
};

/// The loads of a deck, as its steps change them. Loads that a step gives more than once add up, and they take the
/// place of those of their type that earlier steps gave there.
class DeckLoads {
 public:
  DeckLoads(const DeckAssembly& assembly, DeckSets& sets, const DeckFreedoms& freedoms, Sections& sections,
            const DeckAnalysis& analysis, Allowance& allowance, std::vector<std::string>& notes)
      : assembly_(assembly),
        sets_(sets),
        freedoms_(freedoms),
        sections_(sections),
        analysis_(analysis),
        allowance_(allowance),
        notes_(notes) {}

  void change(std::span<const Card* const> cards);
  /// Sets the forces, the following pressures and the films of a case that has its elements. Returns their total.
  std::string apply(Case& problem) const;

 private:
  std::string family_of(const Card& card) const;
  void replace_earlier(std::span<const DeckLoad> loads);
  DeckLoad read(const Card& card, const DataLine& line);
  void read_concentrated(const Card& card, const DataLine& line, DeckLoad& load);
  void read_on_faces(const Card& card, const DataLine& line, int side, DeckLoad& load);
  void read_on_elements(const DataLine& line, DeckLoad& load);
  std::vector<OrientedFace> facets(const Card& card, const Fields& fields, int side);
  std::vector<std::int32_t> members(Item item, const Fields& fields);
  void note_once(const Place& place, const char* note);

  const DeckAssembly& assembly_;
  DeckSets& sets_;
  const DeckFreedoms& freedoms_;
  Sections& sections_;
  const DeckAnalysis& analysis_;
  Allowance& allowance_;
  std::vector<std::string>& notes_;
  std::vector<DeckLoad> loads_;
  std::set<std::string_view> noted_;
};

}  // namespace fempinn::detail
