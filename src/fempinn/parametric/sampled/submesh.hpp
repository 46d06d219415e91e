#pragma once

#include <fempinn/parametric/sampled/domain.hpp>
#include <fempinn/physics/rest_state.hpp>

namespace fempinn::detail {

/// Some elements of a domain as a mesh of their own, which follows the problem from point to point in time that does
/// not depend on the other elements. It is on the host, in the problem's units, and only its constructor allocates.
class Submesh {
 public:
  /// The domain is borrowed. One that has all of the elements keeps the numbers of all nodes.
  Submesh(const Domain& domain, std::vector<std::int32_t> elements);

  /// The domain's numbers of its elements and nodes, in ascending order.
  const std::vector<std::int32_t>& elements() const { return elements_; }
  const std::vector<std::int32_t>& nodes() const { return nodes_; }
  const Mesh& as_read() const { return as_read_; }

  /// Evaluates the shape, the materials and the pressures that follow their faces. It returns false if one of them has
  /// no meaning at this point. It starts at the centre of the ranges.
  bool move_to(PointScope& scope);
  const Mesh& shaped() const { return shaped_; }
  const std::vector<double>& young() const { return young_; }
  const std::vector<double>& poisson() const { return poisson_; }
  BodyLaw law() const { return {domain_.problem.base.unknown, poisson_, anisotropy_, film_}; }
  const ElementLaws& laws() const { return laws_; }
  const std::vector<Face>& pressed_faces() const { return pressed_faces_; }
  const std::vector<double>& pressures() const { return pressures_; }

  const std::vector<double>& initial_temperature() const { return initial_temperature_; }

  /// The user's nodes come first. `interpolate` gives each later one the mean of a scalar at the ends of its edge.
  Index users_nodes() const { return std::ssize(nodes_) - std::ssize(edge_ends_); }
  void interpolate(std::span<double> values) const;

  /// The position, as it was read, of a point of a face's rule.
  Point position_on(Face face, const Facet::Sample& sample) const;

 private:
  struct Pressing {
    const LoadRule* rule;
    Face face;
  };

  void find_pressed_faces();
  void move_nodes(PointScope& scope);
  bool evaluate_materials(PointScope& scope);
  bool evaluate_law(Index element, PointScope& scope);
  bool evaluate_films(PointScope& scope);
  double mean_pressure(const Pressing& pressing, PointScope& scope) const;

  const Domain& domain_;
  std::vector<std::int32_t> elements_, nodes_;
  Mesh as_read_, shaped_;
  bool has_moving_nodes_;
  std::vector<std::array<std::int32_t, 2>> edge_ends_;  ///< The ends of each node that raising has added.
  std::vector<Point> centroids_;
  std::vector<double> young_, poisson_, pressures_, initial_temperature_;
  std::vector<std::int32_t> by_material_;  ///< Its elements, in the order of their materials.
  std::vector<Face> pressed_faces_;
  std::vector<Pressing> pressings_, films_;
  std::vector<double> anisotropy_, film_;
  ElementLaws laws_;
  RestStates rest_states_;
  bool is_built_ = false;
};

}  // namespace fempinn::detail
