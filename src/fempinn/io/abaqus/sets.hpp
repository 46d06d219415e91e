#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/io/abaqus/assembly.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// What sets and surfaces have in common.
struct Labelled {
  std::string name;   ///< As typed, after the name of its instance: "Bolt-1.Head".
  std::string alias;  ///< Without the instance.
  std::string flaw;   ///< Why it cannot be used, with the place. One that is never used may be faulty.
};

struct DeckSet : Labelled {
  std::vector<std::int32_t> members;  ///< Sorted and without repeats, as DeckSets hands them out.
  bool had_repeats = false;
  bool is_tidy = true;
  bool is_unsorted = false;  ///< Whether the deck means its members to keep their order.
};

struct OrientedFace {
  Face face;
  /// Where a positive pressure pushes: 1 into the face's element, -1 away from it, 0 if no side was given.
  int sense;

  auto operator<=>(const OrientedFace&) const = default;
};

struct DeckSurface : Labelled {
  std::vector<OrientedFace> facets;
  std::vector<std::int32_t> nodes;  ///< If it is of TYPE=NODE.
};

/// The node sets, element sets and surfaces of a deck. Each kind has its own names, and so has each instance.
class DeckSets {
 public:
  DeckSets(const DeckAssembly& assembly, Allowance& allowance);

  /// What a field of a data line names: one id, or a set. Refuses what does not exist or is flawed.
  DeckSet resolve(Item item, const Scope& scope, std::string_view text, const Place& place);
  const DeckSurface& surface(const Scope& scope, std::string_view name, const Place& place);
  bool has_surface(std::string_view name) const;
  /// The element set of that name, which may be flawed, or null if there is none.
  const DeckSet* element_set(const Scope& scope, std::string_view label) const;

  /// The face that a marker lies on, with the sense of a pressure along the marker's normal; nothing if it is on none.
  std::optional<OrientedFace> facet_under(std::int32_t marker);

  /// The sets and the surfaces, by the `label_key` of their names.
  const std::map<std::string, DeckSet>& sets(Item item) const { return sets_[static_cast<int>(item)]; }
  const std::map<std::string, DeckSurface>& surfaces() const { return surfaces_; }

 private:
  std::string key_in(const Scope& scope, std::string_view label) const;
  DeckSet& open_set(Item item, const Scope& scope, std::string_view label);
  DeckSet look_up(Item item, const Scope& scope, std::string_view text, const Place& place);
  void read_set(Item item, const Scope& scope, const Card& card);
  void generate(Item item, const Scope& scope, const DataLine& line, DeckSet& set);
  void add_nodes_of(const DeckSet& elements, const Place& place, DeckSet& set);
  void read_surface(const Scope& scope, const Card& card);
  void add_facets(const Fields& fields, std::int32_t element, DeckSurface& surface);
  const FaceIndex& faces();

  const DeckAssembly& assembly_;
  Allowance& allowance_;
  std::map<std::string, DeckSet> sets_[2];
  std::map<std::string, DeckSurface> surfaces_;
  std::optional<FaceIndex> faces_;  ///< Most decks never need it.
};

}  // namespace fempinn::detail
