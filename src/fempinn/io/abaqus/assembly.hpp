#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include <fempinn/io/abaqus/outline.hpp>
#include <fempinn/io/model/id_table.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

enum class Item { node, element };

/// An element that is not a solid: a skin, or a point, line or face with no section, as meshers write them. It
/// only marks nodes and faces. Among the elements, the marker at position k has the number ~k, which is negative.
struct Marker {
  std::int64_t id;
  std::vector<std::int32_t> nodes;
  bool is_skin;
  bool is_face;  ///< Every skin is a face, and no point or line is.
};

/// The nodes and elements of every instance, in their places, as one mesh.
class DeckAssembly {
 public:
  explicit DeckAssembly(const Outline& outline, const Place& file);

  Mesh mesh;
  std::vector<Marker> markers;
  std::map<std::string, std::vector<std::int32_t>> solids_by_type;
  std::vector<std::string> notes;

  /// The face that the deck calls S1 to S6, for a `side` of 0 to 5, even if the element's corners were reordered.
  /// Refuses one that the element's cell lacks.
  Face face(std::int32_t element, int side, const Place& named_at) const;
  /// Whether the deck is two-dimensional. The mesh is then its `slab_mesh`, and sets have only the deck's own nodes.
  bool is_plane() const { return is_plane_; }
  const Outline& outline() const { return outline_; }
  const IdTable& ids(Item item, const Scope& scope) const { return numbering(scope).ids[static_cast<int>(item)]; }
  /// The numbers of what the *NODE or *ELEMENT at `scope.cards[card]` defines.
  const std::vector<std::int32_t>& defined_by(const Scope& scope, std::size_t card) const {
    return numbering(scope).defined[card];
  }
  /// The instance whose name has this `label_key`, or null if there is none.
  const Scope* instance(const std::string& key) const;

  /// Reads "7" as an id of `scope`, and "BOLT-1.7" as one of that instance. Null if `text` is neither.
  struct Reference {
    const Scope* scope = nullptr;
    std::int64_t id = 0;
  };
  Reference reference(const Scope& scope, std::string_view text) const;
  /// A key without the assembly's name in front.
  std::string within_assembly(const std::string& key) const;

 private:
  struct Numbering {
    IdTable ids[2];
    std::vector<std::vector<std::int32_t>> defined;
  };

  const Numbering& numbering(const Scope& scope) const { return numberings_[&scope - outline_.scopes.data()]; }
  void extrude(const Place& file);
  void add_scope(const Scope& scope, Numbering& numbering);
  void add_nodes(const Card& card, IdTable& ids, std::vector<std::int32_t>& defined);
  void add_elements(const Scope& scope, const Card& card, IdTable& ids, std::vector<std::int32_t>& defined);

  const Outline& outline_;
  std::vector<Numbering> numberings_;
  std::map<std::string, const Scope*> instances_;
  std::vector<std::int32_t> reordered_;  ///< The elements that were mirrored, in ascending order.
  bool has_spare_entries_ = false;
  bool is_plane_;
};

/// Where a point of an instance's part lies in the assembly.
Point placed(const Scope& scope, Point point);

/// Whether the deck has no solids, but elements of plane stress, plane strain or plane conduction.
bool is_plane_deck(const Outline& outline);

}  // namespace fempinn::detail
