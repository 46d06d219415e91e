#include <fempinn/fem/large_deformation/follower_pressure.hpp>

#include <numbers>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/solver/chebyshev.hpp>

namespace fempinn::detail {
namespace {

enum QuadrilateralTable { face_values, face_slopes_xi, face_slopes_eta };

/// Of the bilinear quadrilateral at its 2 x 2 Gauss points, whose weights are 1.
std::vector<double> quadrilateral_tables() {
  constexpr double xi[4] = {-1, 1, 1, -1}, eta[4] = {-1, -1, 1, 1};
  std::vector<double> tables(48);
  for (int k = 0; k < 16; ++k) {
    const int corner = k / 4, point = k % 4;
    const double along_xi = (1 + std::numbers::inv_sqrt3 * xi[point] * xi[corner]) / 2;
    const double along_eta = (1 + std::numbers::inv_sqrt3 * eta[point] * eta[corner]) / 2;
    tables[16 * face_values + k] = along_xi * along_eta;
    tables[16 * face_slopes_xi + k] = xi[corner] / 2 * along_eta;
    tables[16 * face_slopes_eta + k] = along_xi * eta[corner] / 2;
  }
  return tables;
}

/// Of vectors [B, 3, ...].
Tensor cross_product(const Tensor& a, const Tensor& b) {
  const auto component = [&](int i, int j) {
    return slice(a, 1, i, i + 1) * slice(b, 1, j, j + 1) - slice(a, 1, j, j + 1) * slice(b, 1, i, i + 1);
  };
  return concatenate({component(1, 2), component(2, 0), component(0, 1)}, 1);
}

}  // namespace

/// The slopes of a vector field at the Gauss points, [B, 3, F, 4].
struct FollowerPressure::Tangents {
  Tensor xi, eta;
};

FollowerPressure::FollowerPressure(const Body& body, std::span<const Face> faces)
    : count_(std::ssize(faces)), node_count_(body.node_count()) {
  if (faces.empty()) return;
  Engine& engine = body.engine();
  tables_ = engine.variable("face's shape functions", Role::mesh, {3, 4, 4}, DType::float64);
  tables_.write(quadrilateral_tables());
  nodes_ = engine.variable("pressed faces", Role::mesh, {4 * count_}, DType::int32);
  positions_ = engine.variable("pressed faces' corners", Role::mesh, {1, 3, count_, 4}, DType::float64);
  const auto fill = [body, faces, nodes = nodes_, positions = positions_] {
    std::vector<std::int32_t> corners;
    corners.reserve(4 * faces.size());
    std::vector<double> offsets(12 * faces.size());
    for (const Face face : faces) {
      const Quad quad = face_nodes(body.mesh(), face);
      for (const std::int32_t node : quad) {
        const Point offset = position(body.mesh(), node) - position(body.mesh(), quad[0]);
        for (int axis = 0; axis < 3; ++axis) offsets[4 * faces.size() * axis + corners.size()] = offset[axis];
        corners.push_back(node);
      }
    }
    nodes.write(corners);
    positions.write(offsets);
  };
  engine.defer(fill, nodes_.type().bytes() + positions_.type().bytes());
}

Tensor FollowerPressure::at_corners(const Tensor& nodal) const {
  return reshape(transpose(gather(nodal, 1, nodal.tape().read(nodes_))), {-1, 3, count_, 4});
}

Tensor FollowerPressure::table(int which, const Tensor& like) const {
  return reshape(slice(cast(like.tape().read(tables_), like.dtype()), 0, which, which + 1), {4, 4});
}

FollowerPressure::Tangents FollowerPressure::tangents(const Tensor& corners) const {
  return {matmul(corners, table(face_slopes_xi, corners)), matmul(corners, table(face_slopes_eta, corners))};
}

FollowerPressure::Tangents FollowerPressure::deformed_tangents(const Tensor& u) const {
  const Tensor corners = at_corners(u);
  return tangents(cast(u.tape().read(positions_), u.dtype()) + (corners - slice(corners, 3, 0, 1)));
}

/// The integral of a field times each corner's entry of a table.
Tensor FollowerPressure::tested(const Tensor& at_points, int which) const {
  return matmul(at_points, transpose(table(which, at_points)));
}

Tensor FollowerPressure::assemble(const Tensor& pressure, const Tensor& corners) const {
  const Tensor forces = reshape(reshape(pressure, {-1, 1, count_, 1}) * corners, {-1, 3, 4 * count_});
  return scatter_add(transpose(forces), 1, corners.tape().read(nodes_), node_count_);
}

Tensor FollowerPressure::forces(const Tensor& pressure, const Tensor& u) const {
  const Tangents x = deformed_tangents(u);
  return assemble(pressure, tested(cross_product(x.xi, x.eta), face_values));
}

/// The forces are quadratic in the displacement, so Simpson's rule is exact.
Tensor FollowerPressure::work(const Tensor& pressure, const Tensor& from, const Tensor& to) const {
  return sample_dot(forces(pressure, from) + 4 * forces(pressure, 0.5 * (from + to)) + forces(pressure, to),
                    to - from) /
         6;
}

Tensor FollowerPressure::rate(Part part, const Tensor& pressure, const Tensor& u, const Tensor& v) const {
  const Tensor corners = at_corners(v), values = matmul(corners, table(face_values, v));
  const Tangents x = deformed_tangents(u), slopes = tangents(corners);
  const Tensor whole = tested(cross_product(slopes.xi, x.eta) + cross_product(x.xi, slopes.eta), face_values);
  const Tensor transposed =
      tested(cross_product(x.eta, values), face_slopes_xi) + tested(cross_product(values, x.xi), face_slopes_eta);
  return assemble(pressure, 0.5 * (part == Part::symmetric ? whole + transposed : whole - transposed));
}

}  // namespace fempinn::detail
