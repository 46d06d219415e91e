// A cell is the shape of an element. One file in this folder defines each, as data; all else about it is derived here.
#pragma once

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include <fempinn/core/small_vector.hpp>

namespace fempinn::detail {

using Point = Vec3<double>;

inline constexpr int most_cell_nodes = 20;
inline constexpr int most_cell_points = 27;
inline constexpr int most_facet_nodes = 8;

/// A point of a quadrature rule, in natural coordinates.
struct RulePoint {
  Point at;
  double weight;
};
using Rule = std::vector<RulePoint>;

/// The number by which a file format knows a cell.
struct FileCode {
  int type;
  /// For each of our nodes, its place in the format's list. It is empty if the order is ours.
  std::vector<int> places;

  int place_of(int node) const { return places.empty() ? node : places[node]; }
};

/// Nodes and facets are in the order of Abaqus: the vertices come first, and then the middle of each edge.
struct CellDefinition {
  std::string_view name;  ///< For messages, as "10-node tetrahedron".
  std::vector<Point> vertices;
  /// The vertices of each facet, in the order whose right-handed normal points into the cell.
  std::vector<std::vector<int>> facets;
  /// The two vertices of each edge that has a node in its middle.
  std::vector<std::array<int, 2>> edges;
  /// The exponents of the natural coordinates in the polynomials that the shape functions span, one for each node. The
  /// first monomials, as many as there are vertices, span the shape functions of the linear cell.
  std::vector<std::array<int, 3>> monomials;

  Rule rule;
  Rule reduced_rule;  ///< Empty if the cell has none.

  std::string_view abaqus_name;  ///< Without the letters that follow it.
  std::string_view meshio_name;
  FileCode gmsh, vtk;
};

/// The shape functions at one point.
struct Shapes {
  std::array<double, most_cell_nodes> values;
  std::array<Point, most_cell_nodes> slopes;  ///< Along the natural axes.
};

struct CellPoint : Shapes {
  double weight;
  /// What a value here adds to each node's, in the least-squares fit of a linear cell's field to the rule's points.
  std::array<double, most_cell_nodes> fit;
};

struct Facet {
  /// The facet's shape functions at a point of its rule, and their slopes along two directions, whose cross product
  /// points into the cell.
  struct Sample {
    double weight;
    std::array<double, most_facet_nodes> values;
    std::array<std::array<double, 2>, most_facet_nodes> slopes;
  };

  int vertex_count;
  std::vector<int> nodes;  ///< Its vertices, and then the middles of the edges that start at each.
  std::vector<Sample> samples, reduced_samples;
};

class Cell {
 public:
  explicit Cell(CellDefinition definition);

  static std::span<const Cell> all();
  /// No two cells have the same number of nodes. It is null if none has this many.
  static const Cell* with_nodes(std::size_t count);

  const CellDefinition& definition() const { return definition_; }
  std::string_view name() const { return definition_.name; }
  int node_count() const { return static_cast<int>(positions_.size()); }
  int vertex_count() const { return static_cast<int>(definition_.vertices.size()); }
  bool is_quadratic() const { return node_count() > vertex_count(); }
  /// The cells of this shape with no node, and with one node, on each edge.
  const Cell& linear() const { return *with_nodes(vertex_count()); }
  const Cell& quadratic() const;

  /// The two vertices that a node lies between; for a vertex, itself twice.
  std::array<int, 2> ends_of(int node) const;
  std::span<const Point> positions() const { return positions_; }
  std::span<const Facet> facets() const { return facets_; }
  /// The order of nodes that turns an element inside out, and so mends a mirrored one.
  std::span<const int> mirror() const { return mirror_; }

  Shapes shapes_at(const Point& at) const;
  const Point& centre_position() const { return centre_position_; }
  const Shapes& centre() const { return centre_; }
  /// The points of the cell's rule, or of its reduced rule if that is asked for and it has one.
  std::span<const CellPoint> points(bool reduced = false) const;

 private:
  std::vector<CellPoint> tabulate(const Rule& rule) const;
  Facet facet_of(const std::vector<int>& vertices) const;

  CellDefinition definition_;
  std::vector<Point> positions_;
  std::vector<double> coefficients_;  ///< [monomials, nodes]
  std::vector<Facet> facets_;
  std::vector<int> mirror_;
  Point centre_position_{};
  Shapes centre_{};
  std::vector<CellPoint> points_, reduced_points_;
};

}  // namespace fempinn::detail
