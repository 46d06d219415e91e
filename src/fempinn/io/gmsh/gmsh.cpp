#include <fempinn/io/gmsh/gmsh.hpp>

#include <limits>
#include <map>
#include <utility>

#include <fempinn/core/wording.hpp>
#include <fempinn/io/gmsh/stream.hpp>
#include <fempinn/io/model/element_rows.hpp>
#include <fempinn/io/model/id_table.hpp>
#include <fempinn/mesh/mirrored.hpp>
#include <fempinn/mesh/slab.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

struct GmshType {
  int code;
  int dimension;
  int nodes;
  int vertices;
  /// The nodes at the vertices and on the edges. They come first, and no cell has the rest.
  int kept_nodes = nodes;
};

constexpr int most_gmsh_nodes = 27;
/// Points, lines, triangles and quadrangles, and the complete quadratic hexahedron and prism.
constexpr GmshType gmsh_other_types[] = {{15, 0, 1, 1},      {1, 1, 2, 2},      {8, 1, 3, 2},  {2, 2, 3, 3},
                                         {9, 2, 6, 3},       {3, 2, 4, 4},      {16, 2, 8, 4}, {10, 2, 9, 4, 8},
                                         {12, 3, 27, 8, 20}, {13, 3, 18, 6, 15}};
constexpr int gmsh_pyramids[] = {7, 14, 19};

/// Gmsh numbers its entities, and its physical groups, within each dimension.
using DimensionAndTag = std::pair<std::int64_t, std::int64_t>;

struct PhysicalGroup {
  std::string name;
  std::vector<std::int32_t> nodes;
  std::vector<Quad> quads;  ///< The vertices of its surface elements. A triangle has its last twice.
  std::vector<std::int32_t> elements;
};

class GmshReader {
 public:
  /// `dimension` is that of the elements to keep. Those of the others only give groups.
  GmshReader(const std::filesystem::path& path, int dimension) : in_(path), dimension_(dimension) {
    allowance_.earn(in_.bytes());
  }

  /// Returns nothing if solids were asked for and the mesh is two-dimensional.
  std::optional<GroupedMesh> read() {
    const bool version_2 = in_.major_version() == 2;
    for (std::string_view section; !(section = in_.next_section()).empty();) {
      if (section == "PhysicalNames") {
        read_names();
      } else if (section == "Entities") {
        read_entities();
      } else if (section == "PartitionedEntities") {
        in_.reject("partitioned meshes are not supported; save the mesh without partitions");
      } else if (section == "Nodes") {
        if (nodes_are_known_) in_.reject("$Nodes must come before $Elements");
        version_2 ? read_nodes_2() : read_nodes_4();
      } else if (section == "Elements") {
        close_nodes();
        version_2 ? read_elements_2() : read_elements_4();
      } else {
        in_.skip_section();
        continue;
      }
      in_.end_section();
    }
    if (mesh_.elements.empty() && has_surfaces_ && is_flat()) return std::nullopt;
    if (mesh_.elements.empty()) {
      refuse_at(in_.file(),
                "the mesh has no volume elements. Mesh it in three dimensions, and if it has physical groups, put the "
                "volumes in one: Gmsh then saves nothing else");
    }
    merge_repetitions();
    if (dimension_ == 2) extrude();
    std::vector<std::string> notes;
    reorder_mirrored(mesh_, notes);
    std::vector<Group> groups = gather_groups();
    if (!inner_nodes_.empty()) drop_inner_nodes(groups, notes);
    return GroupedMesh{
        std::move(mesh_), std::move(groups), {std::string(in_.file().file)}, std::move(notes), dimension_ == 2};
  }

 private:
  bool is_flat() const {
    Bounds box;
    for (Index node = 0; node < mesh_.node_count(); ++node) box.include(&mesh_.nodes[3 * node]);
    return box.high[2] - box.low[2] <= 1e-6 * box.extent();
  }

  void extrude() {
    const auto count = static_cast<std::int32_t>(mesh_.node_count());
    mesh_ = slab_mesh(mesh_);
    const std::vector<std::int32_t> bases = slab_bases(mesh_);
    for (auto& [key, group] : physicals_) {
      allowance_.spend(group.nodes.empty() ? 0 : bases.size() / 8, in_.file());
      add_nodes_above(bases, group.nodes);
      for (Quad& quad : group.quads) quad = {quad[0], quad[1], quad[1] + count, quad[0] + count};
    }
    for (std::size_t k = 0, inner = inner_nodes_.size(); k < inner; ++k)
      inner_nodes_.push_back(inner_nodes_[k] + count);
  }

  /// The sign of a tag only gives an orientation.
  PhysicalGroup& physical(std::int64_t dimension, std::int64_t tag) {
    if (dimension < 0 || dimension > 3) in_.reject(fmt::format("a group cannot have dimension {}", dimension));
    if (tag == std::numeric_limits<std::int64_t>::min()) in_.reject("the physical tag is out of range");
    return physicals_[{dimension, std::abs(tag)}];
  }

  void read_names() {
    for (Index left = in_.count_line(); left > 0; --left) {
      const std::int64_t dimension = in_.text_integer();
      PhysicalGroup& group = physical(dimension, in_.text_integer());
      std::string_view name = in_.line();
      if (name.size() >= 2 && name.front() == '"' && name.back() == '"') name = name.substr(1, name.size() - 2);
      if (name.size() > limits::name_bytes)
        in_.reject(fmt::format("the name is longer than {} bytes", limits::name_bytes));
      group.name = trimmed(name);
    }
  }

  void read_entities() {
    if (nodes_are_known_) in_.reject("$Entities must come before $Elements");
    std::array<Index, 4> counts{};
    for (Index& count : counts) count = in_.count();
    for (int dimension = 0; dimension < 4; ++dimension) {
      for (Index left = counts[dimension]; left > 0; --left) {
        std::vector<PhysicalGroup*>& groups = entities_[{dimension, in_.integer()}];
        for (int bound = 0; bound < (dimension == 0 ? 3 : 6); ++bound) in_.skip_real();
        for (Index tags = in_.count(); tags > 0; --tags) groups.push_back(&physical(dimension, in_.integer()));
        for (Index bounding = dimension == 0 ? 0 : in_.count(); bounding > 0; --bounding) in_.integer();
      }
    }
  }

  void read_node_id() {
    if (std::ssize(mesh_.node_ids) == limits::mesh_items)
      in_.reject(fmt::format("more than {} nodes", limits::mesh_items));
    const std::int64_t id = in_.tag();
    node_numbers_.add(id, static_cast<std::int32_t>(mesh_.node_ids.size()));
    mesh_.node_ids.push_back(id);
  }

  void read_coordinates() {
    for (int axis = 0; axis < 3; ++axis) mesh_.nodes.push_back(in_.real());
  }

  void read_nodes_2() {
    for (Index left = in_.count_line(); left > 0; --left) {
      read_node_id();
      read_coordinates();
    }
  }

  /// The number of blocks. The totals and the range of tags that follow it are of no use to us.
  Index read_block_count() {
    const Index blocks = in_.count();
    in_.count();
    in_.tag();
    in_.tag();
    return blocks;
  }

  void read_nodes_4() {
    for (Index blocks = read_block_count(); blocks > 0; --blocks) {
      const std::int64_t dimension = in_.integer();
      in_.integer();
      const std::int64_t parameters = in_.integer() != 0 ? dimension : 0;
      const Index count = in_.count();
      for (Index node = 0; node < count; ++node) read_node_id();
      for (Index node = 0; node < count; ++node) {
        read_coordinates();
        for (std::int64_t i = 0; i < parameters; ++i) in_.skip_real();
      }
    }
  }

  void close_nodes() {
    if (std::exchange(nodes_are_known_, true)) return;
    if (node_numbers_.empty()) in_.reject("there are no $Nodes before $Elements");
    if (const auto twice = node_numbers_.seal()) refuse_at(in_.file(), "node {} is defined twice", *twice);
  }

  GmshType read_type() {
    const std::int64_t code = in_.integer();
    for (const Cell& cell : Cell::all()) {
      const int own = cell.definition().gmsh.type;
      if (own == code) return {own, 3, cell.node_count(), cell.vertex_count()};
    }
    for (const GmshType& type : gmsh_other_types) {
      if (type.code == code) return type;
    }
    if (std::ranges::count(gmsh_pyramids, code) > 0) {
      in_.reject(fmt::format(
          "the mesh has pyramids (element type {}), which are not supported. Gmsh puts them between quadrangles and "
          "tetrahedra: take Recombine off the surfaces of the volumes that it fills with tetrahedra",
          code));
    }
    in_.reject(fmt::format(
        "element type {} is not supported; the mesh must be of tetrahedra, prisms and hexahedra, made with -order 1 or "
        "-order 2",
        code));
  }

  void read_element(std::int64_t id, const GmshType& type, std::span<PhysicalGroup* const> groups) {
    std::array<std::int32_t, most_gmsh_nodes> nodes{};
    for (int i = 0; i < type.nodes; ++i) {
      const std::int64_t tag = in_.tag();
      const std::optional<std::int32_t> node = node_numbers_.find(tag);
      if (!node) in_.reject(fmt::format("element {} has node {}, which is not in $Nodes", id, tag));
      nodes[i] = *node;
    }
    allowance_.spend(groups.size() * type.nodes, in_.file());
    inner_nodes_.insert(inner_nodes_.end(), nodes.begin() + type.kept_nodes, nodes.begin() + type.nodes);
    has_surfaces_ = has_surfaces_ || type.dimension == 2;
    if (type.dimension == dimension_) return add_volume_element(id, std::span(nodes).first(type.kept_nodes), groups);
    for (PhysicalGroup* group : groups) {
      group->nodes.insert(group->nodes.end(), nodes.begin(), nodes.begin() + type.kept_nodes);
      if (type.dimension == dimension_ - 1)
        group->quads.push_back({nodes[0], nodes[1], nodes[2], nodes[type.vertices - 1]});
    }
  }

  void add_volume_element(std::int64_t id, std::span<const std::int32_t> listed,
                          std::span<PhysicalGroup* const> groups) {
    if (mesh_.element_count() == limits::mesh_items)
      in_.reject(fmt::format("more than {} elements", limits::mesh_items));
    for (PhysicalGroup* group : groups) group->elements.push_back(static_cast<std::int32_t>(mesh_.element_count()));
    const FileCode in_order{};
    const FileCode& code = dimension_ == 2 ? in_order : Cell::with_nodes(listed.size())->definition().gmsh;
    std::array<std::int32_t, most_cell_nodes> nodes{};
    for (int node = 0; node < std::ssize(listed); ++node) nodes[node] = listed[code.place_of(node)];
    append_element(mesh_, std::span(nodes).first(listed.size()));
    mesh_.element_ids.push_back(id);
  }

  /// The first tag is the physical group, or 0 for none.
  void read_tagged_element(std::int64_t id, const GmshType& type, Index tags) {
    PhysicalGroup* group = nullptr;
    for (Index i = 0; i < tags; ++i) {
      const std::int64_t tag = in_.integer();
      if (i == 0 && tag != 0) group = &physical(type.dimension, tag);
    }
    read_element(id, type, {&group, group ? 1U : 0U});
  }

  void read_elements_2() {
    for (Index left = in_.count_line(); left > 0;) {
      if (in_.binary()) {
        const GmshType type = read_type();
        const Index count = in_.count(), tags = in_.count();
        for (Index i = 0; i < count; ++i) read_tagged_element(in_.tag(), type, tags);
        left -= count;
      } else {
        const std::int64_t id = in_.tag();
        const GmshType type = read_type();
        read_tagged_element(id, type, in_.count());
        --left;
      }
    }
  }

  void read_elements_4() {
    for (Index blocks = read_block_count(); blocks > 0; --blocks) {
      in_.integer();
      const std::int64_t entity = in_.integer();
      const GmshType type = read_type();
      const std::vector<PhysicalGroup*>& groups = entities_[{type.dimension, entity}];
      for (Index left = in_.count(); left > 0; --left) read_element(in_.tag(), type, groups);
    }
  }

  /// Version 2 writes an element again, under a new id, for each further group that it is in.
  void merge_repetitions() {
    const std::vector<std::int32_t> merged = merge_repeated_elements(mesh_);
    for (auto& [key, group] : physicals_) {
      for (std::int32_t& element : group.elements) element = merged[element];
    }
  }

  /// Groups of one name become one, whatever their dimensions.
  std::vector<Group> gather_groups() const {
    const FaceIndex faces(mesh_);
    std::vector<Group> groups;
    std::map<std::string, std::size_t> positions;
    for (const auto& [key, source] : physicals_) {
      const std::string numbered = fmt::format("{} {}", dimension_names[key.first], key.second);
      const auto [position, is_new] = positions.emplace(source.name.empty() ? numbered : source.name, groups.size());
      if (is_new) groups.push_back({position->first});
      Group& group = groups[position->second];
      group.aliases.insert(group.aliases.end(), {numbered, std::to_string(key.second)});
      group.nodes.insert(group.nodes.end(), source.nodes.begin(), source.nodes.end());
      group.elements.insert(group.elements.end(), source.elements.begin(), source.elements.end());
      bool has_other_faces = false;
      for (const Quad& quad : source.quads) {
        const std::span<const Face> found = faces.find(quad);
        has_other_faces |= found.empty();
        if (!found.empty()) group.faces.push_back(found.front());
      }
      if (has_other_faces) group.face_flaw = "it has surface elements that are not faces of volume elements";
    }
    for (Group& group : groups) {
      make_set(group.nodes);
      make_set(group.faces);
      make_set(group.elements);
    }
    return groups;
  }

  /// Leaves them out of the mesh, so that no result is given at a node that was not solved for.
  void drop_inner_nodes(std::vector<Group>& groups, std::vector<std::string>& notes) {
    const std::vector<bool> used = used_nodes(mesh_);
    std::vector<std::int32_t> numbers(mesh_.node_count());
    for (const Index node : inner_nodes_) numbers[node] = used[node] ? 0 : Mesh::no_node;
    std::int32_t kept = 0;
    for (Index node = 0; node < std::ssize(numbers); ++node) {
      if (numbers[node] == Mesh::no_node) continue;
      for (int axis = 0; axis < 3; ++axis) mesh_.nodes[Index{3} * kept + axis] = mesh_.nodes[3 * node + axis];
      mesh_.node_ids[kept] = mesh_.node_ids[node];
      numbers[node] = kept++;
    }
    mesh_.nodes.resize(Index{3} * kept);
    mesh_.node_ids.resize(kept);
    for (std::int32_t& node : mesh_.elements) {
      if (node != Mesh::no_node) node = numbers[node];
    }
    for (Group& group : groups) {
      for (std::int32_t& node : group.nodes) node = numbers[node];
      std::erase(group.nodes, Mesh::no_node);
    }
    notes.push_back(fmt::format(
        "the mesh is read without the {} inside its faces and volumes, as with Mesh.SecondOrderIncomplete = 1",
        counted(std::ssize(numbers) - kept, "node")));
  }

  GmshStream in_;
  int dimension_;
  bool has_surfaces_ = false;
  Allowance allowance_;
  Mesh mesh_;
  IdTable node_numbers_;
  std::vector<std::int32_t> inner_nodes_;  ///< The nodes in the middle of a face or a volume.
  bool nodes_are_known_ = false;
  std::map<DimensionAndTag, PhysicalGroup> physicals_;
  std::map<DimensionAndTag, std::vector<PhysicalGroup*>> entities_;
};

}  // namespace

GroupedMesh read_gmsh(const std::filesystem::path& path) {
  std::optional<GroupedMesh> solid = GmshReader(path, 3).read();
  return solid ? std::move(*solid) : GmshReader(path, 2).read().value();
}

}  // namespace fempinn::detail
