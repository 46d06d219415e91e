#pragma once

#include <string>
#include <utility>
#include <vector>

#include <fempinn/core/function_ref.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/faces.hpp>

namespace fempinn::detail {

/// A load that depends on the position in another mesh, which has the same elements: the mesh before a change of shape.
struct LoadField {
  const Mesh& mesh;
  FunctionRef<Point(const Point& position)> value;
};

/// Sums loads into consistent nodal forces: each node takes the integral of its shape function times the load.
class NodalLoads {
 public:
  explicit NodalLoads(const Mesh& mesh) : mesh_(mesh), forces_(3 * mesh.node_count()) {}

  void add_force(Index node, const Point& force);
  /// These two return the area and the volume that they covered.
  double add_traction(Face face, const Point& traction);
  double add_body_force(Index element, const Point& per_volume);
  /// A positive pressure pushes into the face's element. On the edge of a plane, its part along z is only rounding.
  void add_pressure(Face face, double pressure, bool is_in_plane = false);
  /// These evaluate the load at each point of the rule. A pressure is the field's first component.
  double add_traction(Face face, const LoadField& traction);
  double add_body_force(Index element, const LoadField& per_volume, bool by_reduced_rule = false);
  void add_pressure(Face face, const LoadField& pressure);

  /// The face and the value of each pressure that was added. A pressure that varies is given by its mean.
  const std::vector<std::pair<Index, double>>& pressures() const { return pressures_; }

  void scale(double factor);
  /// Gives one of the forces, and sets it to zero.
  double take(Index dof) { return std::exchange(forces_[dof], 0); }
  const std::vector<double>& forces() const { return forces_; }  ///< [N, 3]
  /// The sum, as "(0, 0, -1500)". A component that is only rounding error is shown as 0.
  std::string total() const;

 private:
  const Mesh& mesh_;
  std::vector<double> forces_;
  std::vector<std::pair<Index, double>> pressures_;
};

/// The area of some faces that each of their nodes stands for: the integral of its shape function.
inline std::vector<double> area_shares(const Mesh& mesh, std::span<const Face> faces,
                                       std::span<const std::int32_t> nodes) {
  NodalLoads unit(mesh);
  for (const Face face : faces) unit.add_traction(face, {1, 0, 0});
  std::vector<double> shares;
  for (const Index node : nodes) shares.push_back(unit.forces()[3 * node]);
  return shares;
}

}  // namespace fempinn::detail
