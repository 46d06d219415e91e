#pragma once

#include <optional>
#include <vector>

#include <fempinn/io/model/grouped_mesh.hpp>
#include <fempinn/io/problem/toml_value.hpp>

namespace fempinn::detail {

/// Whether one item of an `on` or a `region` would choose among the values of an image.
inline bool chooses_values(const TomlValue& item) { return item.kind != TomlValue::Kind::table || item.find("values"); }

/// Turns the value of an `on` or a `region` into parts of a mesh. That value is a group's name or number, a table
/// that gives a plane or a box, or a list of those. Each result is sorted, without repeats, and never empty, but that
/// an image may lack the values of a region.
class Selector {
 public:
  enum class Kind { nodes, faces, elements };

  explicit Selector(const GroupedMesh& source);

  /// The selected nodes, of which elements use at least some. A group of faces or elements gives their nodes.
  std::vector<std::int32_t> nodes(const TomlValue& where);
  /// The selected faces. A group that has only nodes gives the boundary faces among them.
  std::vector<Face> faces(const TomlValue& where);
  std::vector<std::int32_t> elements(const TomlValue& where);

  /// What a total force is shared over: faces if there are any, else nodes, else elements.
  Kind kind_of(const TomlValue& where);
  /// For messages: "element 7" or, in an image, "the voxel value 87".
  std::string element_text(Index element) const;
  bool on_boundary(Face face) { return face_index().on_boundary(face); }
  bool is_used(Index node) const { return used_[node]; }

 private:
  Group group_of(const TomlValue& item, Kind wanted);
  const Group& named(const TomlValue& name, Kind wanted) const;
  Group within_box(const TomlValue& box, Kind wanted);
  std::vector<std::int32_t> nodes_of(const Group& group) const;
  std::vector<Face> boundary_faces_among(const std::vector<std::int32_t>& nodes);
  const FaceIndex& face_index();

  const Mesh& mesh_;
  bool is_slab_;
  const std::vector<Group>& groups_;
  const std::vector<double>& voxel_values_;
  std::vector<bool> used_;
  std::optional<FaceIndex> face_index_;
};

}  // namespace fempinn::detail
