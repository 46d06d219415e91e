#include <fempinn/fem/hex8/locking.hpp>

#include <algorithm>
#include <iterator>

#include <fmt/core.h>

#include <fempinn/core/random.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

/// From about this Poisson's ratio on, `full` elements are a tenth too stiff, or more.
constexpr double locking_poisson = 0.48;
/// In bending, false shear adds about 0.4 (element length / thickness)^2 to the stiffness: 8% at this ratio.
constexpr double locking_length_ratio = 0.45;
/// A part bends where it is this many times as long as it is thick.
constexpr double bending_slenderness = 4;
/// A few such elements, in a rib or at a corner, do not decide the answer.
constexpr double locking_volume_share = 0.1;
/// A cube between two plates counts as a pad, and one that is held by a single face does not.
constexpr double bonded_surface_share = 0.3;

double mean_edge(const Octet<Point>& shape, int axis) { return 2 * norm(shape[1 << axis]); }

/// The length of the row of elements that runs through an element along one of its natural axes, found on demand.
class Chords {
 public:
  Chords(const Mesh& mesh, double unit)
      : mesh_(mesh), neighbours_(mesh), unit_(unit), lengths_(3 * mesh.element_count(), unseen) {}

  /// The result is in the unit that the constructor was given.
  double length(Index element, int axis) {
    const Index start = 3 * element + axis;
    if (lengths_[start] != unseen) return lengths_[start];
    chord_.assign(1, start);
    lengths_[start] = 0;
    for (const int side : {0, 1}) {
      auto face = neighbours_.across({element, axis, side});
      while (face && lengths_[3 * face->element + face->axis] == unseen) {
        lengths_[chord_.emplace_back(3 * face->element + face->axis)] = 0;
        face = neighbours_.across({face->element, face->axis, 1 - face->side});
      }
    }
    double sum = 0;
    for (const Index link : chord_) sum += mean_edge(element_shape(mesh_, link / 3), static_cast<int>(link % 3));
    for (const Index link : chord_) lengths_[link] = static_cast<float>(sum / unit_);
    return lengths_[start];
  }

 private:
  static constexpr float unseen = -1;

  const Mesh& mesh_;
  FaceNeighbours neighbours_;
  double unit_;
  std::vector<float> lengths_;
  std::vector<Index> chord_;
};

/// A large mesh is judged by some elements at random, which gives the share to within a few hundredths.
double shear_locking_share(const Mesh& mesh) {
  const Index count = mesh.element_count() > 20'000 ? 256 : mesh.element_count();
  Random random(1);
  const double unit = mean_edge(element_shape(mesh, 0), 0);
  Chords chords(mesh, unit);
  double locked = 0, total = 0;
  for (Index k = 0; k < count; ++k) {
    const Index element = count == mesh.element_count() ? k : random.below(mesh.element_count());
    const Octet<Point> shape = element_shape(mesh, element);
    bool locks = false;
    for (int across = 0; across < 3; ++across) {
      const double thickness = unit * chords.length(element, across);
      const bool single_layer = thickness < 1.001 * mean_edge(shape, across);
      for (const int along : {(across + 1) % 3, (across + 2) % 3}) {
        if (unit * chords.length(element, along) < bending_slenderness * thickness) continue;
        locks = locks || single_layer || mean_edge(shape, along) > locking_length_ratio * thickness;
      }
    }
    const double volume = element_volume(shape);
    locked += locks ? volume : 0;
    total += volume;
  }
  return locked / total;
}

/// The share of the surface whose nodes are held in every direction.
double bonded_share(const Mesh& mesh, std::span<const std::uint8_t> fixed) {
  const auto is_held = [&](Index node) { return std::ranges::count(fixed.subspan(3 * node, 3), 0) == 0; };
  const FaceIndex faces(mesh);
  double bonded = 0, total = 0;
  for (Face face = 0; face < element_sides * mesh.element_count(); ++face) {
    if (!faces.on_boundary(face)) continue;
    const auto [x, y, z] = inward_area(mesh, face);
    const double area = norm({x, y, z});
    bonded += std::ranges::all_of(face_nodes(mesh, face), is_held) ? area : 0;
    total += area;
  }
  return bonded / total;
}

/// The share of the volume in elements that always lock.
double locking_cell_share(const Mesh& mesh) {
  double locked = 0, total = 0;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const double volume = element_volume(mesh, element);
    locked += always_locks(mesh, element) ? volume : 0;
    total += volume;
  }
  return locked / total;
}

Mesh hex8_part(const Mesh& mesh) {
  Mesh part{.nodes = mesh.nodes};
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (is_hex8(mesh, element)) std::ranges::copy(mesh.nodes_of(element), std::back_inserter(part.elements));
  }
  return part;
}

std::optional<std::string> hex8_locking_warning(const Mesh& mesh, std::span<const double> poisson, ElementKind kind) {
  if (has_incompatible_modes(kind) || kind == ElementKind::reduced || mesh.elements.empty()) return {};
  const double highest = poisson.empty() ? 0 : *std::max_element(poisson.begin(), poisson.end());
  if (kind == ElementKind::full && highest >= locking_poisson) {
    return fmt::format(
        "`full` elements are likely to lock, and be too stiff, at a Poisson's ratio of {}: use --element enhanced",
        highest);
  }
  const double share = shear_locking_share(mesh);
  if (share < locking_volume_share) return {};
  return fmt::format(
      "{:.0f}% of the part is thin, with few or flat elements across it, so `{}` elements are likely to lock, and be "
      "too stiff, if it bends: use --element enhanced",
      100 * share, kind == ElementKind::full ? "full" : "bbar");
}

}  // namespace

bool is_bonded_pad(const Mesh& mesh, std::span<const double> poisson, std::span<const std::uint8_t> fixed) {
  return !poisson.empty() && std::ranges::min(poisson) >= locking_poisson && fixed.size() == mesh.nodes.size() &&
         is_all_hex8(mesh) && bonded_share(mesh, fixed) >= bonded_surface_share && shear_locking_share(mesh) == 0;
}

bool always_locks(const Mesh& mesh, Index element) {
  return !is_hex8(mesh, element) && !cell_of(mesh, element).is_quadratic();
}

bool has_locking_cells(const Mesh& mesh) {
  for (Index element = 0; element < mesh.element_count(); ++element) {
    if (always_locks(mesh, element)) return true;
  }
  return false;
}

std::optional<std::string> locking_warning(const Mesh& mesh, std::span<const double> poisson, ElementKind kind) {
  if (is_all_hex8(mesh)) return hex8_locking_warning(mesh, poisson, kind);
  const double share = locking_cell_share(mesh);
  if (share < locking_volume_share) return hex8_locking_warning(hex8_part(mesh), poisson, kind);
  return fmt::format(
      "{:.0f}% of the part is linear tetrahedra or wedges, which are likely to lock, and be too stiff, if it bends or "
      "is nearly incompressible: use --element enhanced, which makes them quadratic",
      100 * share);
}

}  // namespace fempinn::detail
