// Elements that share a face move as one rigid piece. Each piece has six rigid motions, which supports and the nodes
// that pieces share restrain like springs; a body is free where that small stiffness matrix is singular.
#include <fempinn/fem/solver/supports.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

using Triple = std::array<double, 3>;
/// A translation, and then a rotation times the piece's radius.
using Motion = std::array<double, 6>;
using MotionMatrix = std::array<Motion, 6>;

struct RigidPiece {
  Index element;  ///< Its first.
  Triple centre{};
  double radius = 0;
  double springs = 0;  ///< How many act on it.
  bool is_joined = false;
  MotionMatrix stiffness{};
  std::map<Index, MotionMatrix> couplings;  ///< By the other piece; rows are this one's motions.

  /// How far each of the six motions moves a point along an axis.
  Motion movement(const double* point, int axis) const {
    const int next = (axis + 1) % 3;
    const int last = (axis + 2) % 3;
    Motion row{};
    row[axis] = 1;
    row[3 + next] = (point[last] - centre[last]) / radius;
    row[3 + last] = (centre[next] - point[next]) / radius;
    return row;
  }
};

void add_outer_product(MotionMatrix& matrix, double factor, const Motion& a, const Motion& b) {
  for (int i = 0; i < 6; ++i) {
    for (int j = 0; j < 6; ++j) matrix[i][j] += factor * a[i] * b[j];
  }
}

double motion_dot(const Motion& a, const Motion& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

Motion times(const MotionMatrix& matrix, const Motion& motion) {
  Motion result{};
  for (int i = 0; i < 6; ++i) result[i] = motion_dot(matrix[i], motion);
  return result;
}

/// Three shared nodes make a face, also where a hexahedron is collapsed to a wedge.
bool share_a_face(const Mesh& mesh, Index element, Index other) {
  const std::int32_t *ours = &mesh.elements[8 * element], *theirs = &mesh.elements[8 * other];
  int shared = 0;
  for (const std::int32_t* node = ours; node != ours + 8; ++node) {
    if (std::count(theirs, theirs + 8, *node) > 0 && std::find(ours, node, *node) == node) ++shared;
  }
  return shared >= 3;
}

/// Each element's piece, numbered in the order of their first elements.
std::vector<std::int32_t> pieces_of_elements(const Mesh& mesh, const Incidence& at) {
  // Each element leads to an earlier one of its piece, and the first to itself.
  std::vector<std::int32_t> links(mesh.element_count());
  std::iota(links.begin(), links.end(), 0);
  const auto first_of = [&](std::int32_t element) {
    while (links[element] != element) element = links[element] = links[links[element]];
    return element;
  };
  for (Index node = 0; node < mesh.node_count(); ++node) {
    bool is_one_piece = true;  // The elements at this node so far.
    for (Index k = at.offsets[node] + 1; k < at.offsets[node + 1]; ++k) {
      const std::int32_t element = at.corners[k] / 8;
      bool is_joined = false;
      for (Index j = k - 1; j >= at.offsets[node] && !(is_one_piece && is_joined); --j) {
        const std::int32_t other = at.corners[j] / 8, a = first_of(element), b = first_of(other);
        if (a != b && !share_a_face(mesh, element, other)) continue;
        links[std::max(a, b)] = std::min(a, b);
        is_joined = true;
      }
      is_one_piece = is_one_piece && is_joined;
    }
  }
  std::int32_t count = 0;
  for (std::int32_t element = 0; element < std::ssize(links); ++element) {
    links[element] = links[element] == element ? count++ : links[links[element]];
  }
  return links;
}

std::vector<RigidPiece> measure_pieces(const Mesh& mesh, const std::vector<std::int32_t>& piece_of) {
  std::vector<RigidPiece> pieces;
  std::vector<Bounds> boxes;
  for (Index corner = 0; corner < std::ssize(mesh.elements); ++corner) {
    if (piece_of[corner / 8] == std::ssize(pieces)) {
      pieces.push_back({corner / 8});
      boxes.emplace_back();
    }
    boxes[piece_of[corner / 8]].include(&mesh.nodes[3 * Index{mesh.elements[corner]}]);
  }
  for (std::size_t k = 0; k < pieces.size(); ++k) {
    for (int axis = 0; axis < 3; ++axis) {
      pieces[k].centre[axis] = (boxes[k].low[axis] + boxes[k].high[axis]) / 2;
      pieces[k].radius = std::max(pieces[k].radius, (boxes[k].high[axis] - boxes[k].low[axis]) / 2);
    }
  }
  return pieces;
}

/// Ties the pieces at a point to the ground where it is held, and otherwise to the first of them.
void add_springs(std::vector<RigidPiece>& pieces, const std::vector<Index>& here, const double* point, int axis,
                 bool held) {
  const auto add_end = [&](RigidPiece& piece) {
    const Motion movement = piece.movement(point, axis);
    add_outer_product(piece.stiffness, 1, movement, movement);
    ++piece.springs;
    piece.is_joined = piece.is_joined || here.size() > 1;
    return movement;
  };
  for (std::size_t k = held ? 0 : 1; k < here.size(); ++k) {
    const Motion own = add_end(pieces[here[k]]);
    if (held) continue;
    const Motion first = add_end(pieces[here[0]]);
    add_outer_product(pieces[here[k]].couplings[here[0]], -1, own, first);
    add_outer_product(pieces[here[0]].couplings[here[k]], -1, first, own);
  }
}

struct MotionBasis {
  std::vector<Motion> held;  ///< Orthonormal under the stiffness.
  std::vector<Motion> free;  ///< Translations come first.
};

MotionBasis split_motions(const RigidPiece& piece) {
  // Supports that are off a line by under a millionth of the piece are a hinge with rounded coordinates.
  const double softest = 1e-12 * piece.springs;
  MotionBasis basis;
  for (int k = 0; k < 6; ++k) {
    Motion motion{};
    motion[k] = 1;
    for (const Motion& held : basis.held) {
      const double overlap = motion_dot(held, times(piece.stiffness, motion));
      for (int i = 0; i < 6; ++i) motion[i] -= overlap * held[i];
    }
    const double energy = motion_dot(motion, times(piece.stiffness, motion));
    const bool is_held = energy > softest * motion_dot(motion, motion);
    for (double& value : motion) value /= is_held ? std::sqrt(energy) : 1;
    (is_held ? basis.held : basis.free).push_back(motion);
  }
  return basis;
}

std::string direction_text(const double* vector) {
  const double norm = std::hypot(vector[0], vector[1], vector[2]);
  Triple unit{};
  for (int axis = 0; axis < 3; ++axis) {
    if (std::abs(vector[axis]) > (1 - 1e-8) * norm) return {"xyz"[axis]};
    unit[axis] = std::round(1000 * vector[axis] / norm) / 1000 + 0.0;
  }
  return fmt::format("({:g}, {:g}, {:g})", unit[0], unit[1], unit[2]);
}

std::string motions_text(const RigidPiece& piece, const std::vector<Motion>& motions) {
  std::string translations;
  std::string rotations;
  for (const Motion& m : motions) {
    const bool turns = m[3] != 0 || m[4] != 0 || m[5] != 0;
    std::string& list = turns ? rotations : translations;
    list += list.empty() ? (turns ? "rotate about " : "translate along ") : ", ";
    list += direction_text(turns ? &m[3] : &m[0]);
    if (!turns || motions.size() > 1) continue;
    Triple point{};
    for (int axis = 0; axis < 3; ++axis) {
      const double offset = m[3 + (axis + 1) % 3] * m[(axis + 2) % 3] - m[3 + (axis + 2) % 3] * m[(axis + 1) % 3];
      point[axis] = piece.centre[axis] + piece.radius * offset / (m[3] * m[3] + m[4] * m[4] + m[5] * m[5]);
      if (std::abs(point[axis]) < 1e-6 * piece.radius) point[axis] = 0;
    }
    list += fmt::format(" through the point ({:g}, {:g}, {:g})", point[0], point[1], point[2]);
  }
  return translations + (translations.empty() || rotations.empty() ? "" : " and ") + rotations;
}

/// Takes a piece that is held out of the matrix, leaving its effect on its neighbours.
void condense(std::vector<RigidPiece>& pieces, Index gone, const std::vector<Motion>& held) {
  for (const Motion& motion : held) {
    std::map<Index, Motion> forces;
    for (const auto& coupling : pieces[gone].couplings) {
      forces[coupling.first] = times(pieces[coupling.first].couplings[gone], motion);
    }
    for (const auto& [a, on_a] : forces) {
      for (const auto& [b, on_b] : forces) {
        add_outer_product(a == b ? pieces[a].stiffness : pieces[a].couplings[b], -1, on_a, on_b);
      }
    }
  }
  for (const auto& coupling : pieces[gone].couplings) pieces[coupling.first].couplings.erase(gone);
}

}  // namespace

void check_supports(const Mesh& mesh, std::span<const std::uint8_t> fixed, const std::string& name) {
  const Incidence at = incidence(mesh);
  const std::vector<std::int32_t> piece_of = pieces_of_elements(mesh, at);
  std::vector<RigidPiece> pieces = measure_pieces(mesh, piece_of);
  std::vector<Index> here;
  for (Index node = 0; node < mesh.node_count(); ++node) {
    here.clear();
    for (Index k = at.offsets[node]; k < at.offsets[node + 1]; ++k) {
      const Index piece = piece_of[at.corners[k] / 8];
      if (std::find(here.begin(), here.end(), piece) == here.end()) here.push_back(piece);
    }
    for (int axis = 0; axis < 3; ++axis) {
      add_springs(pieces, here, &mesh.nodes[3 * node], axis, !fixed.empty() && fixed[3 * node + axis] != 0);
    }
  }

  // Those with the fewest neighbours go first. Among equals the least held do, as they are the ones to blame.
  const auto rank = [&](Index k) { return std::tuple(pieces[k].couplings.size(), pieces[k].springs, k); };
  std::set<std::tuple<std::size_t, double, Index>> waiting;
  for (Index k = 0; k < std::ssize(pieces); ++k) waiting.insert(rank(k));
  while (!waiting.empty()) {
    const Index next = std::get<2>(waiting.extract(waiting.begin()).value());
    RigidPiece& piece = pieces[next];
    const MotionBasis basis = split_motions(piece);
    if (!basis.free.empty()) {
      refuse("{}: the supports leave the body that holds element {} free to {}{}", name,
             mesh.element_name(piece.element), motions_text(piece, basis.free),
             piece.is_joined ? "; it meets the rest of the mesh only at nodes or edges"
             : piece.springs == 0 && pieces.size() > 1
                 ? "; it has no support, and shares no node with the rest of the mesh"
                 : "");
    }
    for (const auto& coupling : piece.couplings) waiting.erase(rank(coupling.first));
    condense(pieces, next, basis.held);
    for (const auto& coupling : piece.couplings) waiting.insert(rank(coupling.first));
    piece.couplings.clear();
  }
}

}  // namespace fempinn::detail
