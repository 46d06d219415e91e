#include <fempinn/physics/large_deformation/follower_pressure.hpp>

#include <map>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/linalg/chebyshev.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {
namespace {

enum FacetTable { face_values, face_slopes_xi, face_slopes_eta, face_table_count };

std::vector<double> facet_tables(const Facet& facet) {
  std::vector<double> tables;
  for (const bool is_weighted : {false, true}) {
    for (int which = 0; which < face_table_count; ++which) {
      for (std::size_t node = 0; node < facet.nodes.size(); ++node) {
        for (const Facet::Sample& sample : facet.samples) {
          const double value = which == face_values ? sample.values[node] : sample.slopes[node][which - face_slopes_xi];
          tables.push_back(is_weighted ? sample.weight * value : value);
        }
      }
    }
  }
  return tables;
}

/// The vectors are [B, 3, ...].
Tensor cross_product(const Tensor& a, const Tensor& b) {
  const auto component = [&](int i, int j) {
    return slice(a, 1, i, i + 1) * slice(b, 1, j, j + 1) - slice(a, 1, j, j + 1) * slice(b, 1, i, i + 1);
  };
  return concatenate({component(1, 2), component(2, 0), component(0, 1)}, 1);
}

}  // namespace

FollowerPressure::FollowerPressure(const Body& body, std::span<const Face> faces) : count_(std::ssize(faces)) {
  std::map<std::size_t, std::vector<std::int32_t>> by_node_count;
  for (std::int32_t k = 0; k < count_; ++k) by_node_count[facet_of(body.mesh(), faces[k]).nodes.size()].push_back(k);
  for (const auto& [node_count, own] : by_node_count) blocks_.emplace_back(body, faces, own);
}

Tensor FollowerPressure::forces(const Tensor& pressure, const Tensor& u) const {
  Tensor total = blocks_[0].forces(pressure, u);
  for (const FacetBlock& block : std::span(blocks_).subspan(1)) total = total + block.forces(pressure, u);
  return total;
}

/// The forces are quadratic in the displacement, so Simpson's rule is exact.
Tensor FollowerPressure::work(const Tensor& pressure, const Tensor& from, const Tensor& to) const {
  return sample_dot(forces(pressure, from) + 4 * forces(pressure, 0.5 * (from + to)) + forces(pressure, to),
                    to - from) /
         6;
}

Tensor FollowerPressure::rate(Part part, const Tensor& pressure, const Tensor& u, const Tensor& v) const {
  Tensor total = blocks_[0].rate(part, pressure, u, v);
  for (const FacetBlock& block : std::span(blocks_).subspan(1)) total = total + block.rate(part, pressure, u, v);
  return total;
}

/// The slopes of a vector field at the Gauss points, [B, 3, F, S].
struct FollowerPressure::FacetBlock::Tangents {
  Tensor xi, eta;
};

FollowerPressure::FacetBlock::FacetBlock(const Body& body, std::span<const Face> faces,
                                         const std::vector<std::int32_t>& own)
    : count_(std::ssize(own)), node_count_(body.node_count()) {
  Engine& engine = body.engine();
  const Facet& facet = facet_of(body.mesh(), faces[own[0]]);
  const Index width = std::ssize(facet.nodes), corners = count_ * width;
  tables_ = engine.variable("face's shape functions", Role::mesh,
                            {Index{2} * face_table_count, width, std::ssize(facet.samples)}, DType::float64);
  tables_.write(facet_tables(facet));
  if (own.size() < faces.size()) {
    own_ = engine.variable("pressed faces of a block", Role::mesh, {count_}, DType::int32);
    own_.write(own);
  }
  nodes_ = engine.variable("pressed faces", Role::mesh, {corners}, DType::int32);
  positions_ = engine.variable("pressed faces' corners", Role::mesh, {1, 3, count_, width}, DType::float64);
  const auto fill = [body, faces, own, corners, nodes = nodes_, positions = positions_] {
    const Mesh& mesh = body.mesh();
    std::vector<std::int32_t> numbers;
    numbers.reserve(corners);
    std::vector<double> offsets(3 * corners);
    for (const std::int32_t k : own) {
      const auto of_element = mesh.nodes_of(faces[k] / element_sides);
      const std::vector<int>& places = facet_of(mesh, faces[k]).nodes;
      for (const int place : places) {
        const Point offset = position(mesh, of_element[place]) - position(mesh, of_element[places[0]]);
        for (int axis = 0; axis < 3; ++axis) offsets[corners * axis + std::ssize(numbers)] = offset[axis];
        numbers.push_back(of_element[place]);
      }
    }
    nodes.write(numbers);
    positions.write(offsets);
  };
  engine.defer(fill, nodes_.type().bytes() + positions_.type().bytes());
}

Tensor FollowerPressure::FacetBlock::at_corners(const Tensor& nodal) const {
  return reshape(transpose(gather(nodal, 1, nodal.tape().read(nodes_))), {-1, 3, count_, tables_.shape()[1]});
}

Tensor FollowerPressure::FacetBlock::table(int which, const Tensor& like) const {
  return reshape(slice(cast(like.tape().read(tables_), like.dtype()), 0, which, which + 1), {tables_.shape()[1], -1});
}

FollowerPressure::FacetBlock::Tangents FollowerPressure::FacetBlock::tangents(const Tensor& corners) const {
  return {matmul(corners, table(face_slopes_xi, corners)), matmul(corners, table(face_slopes_eta, corners))};
}

FollowerPressure::FacetBlock::Tangents FollowerPressure::FacetBlock::deformed_tangents(const Tensor& u) const {
  const Tensor corners = at_corners(u);
  return tangents(cast(u.tape().read(positions_), u.dtype()) + (corners - slice(corners, 3, 0, 1)));
}

/// The integral of a field times each corner's entry of a table.
Tensor FollowerPressure::FacetBlock::tested(const Tensor& at_points, int which) const {
  return matmul(at_points, transpose(table(face_table_count + which, at_points)));
}

Tensor FollowerPressure::FacetBlock::assemble(const Tensor& pressure, const Tensor& corners) const {
  const Tensor own = own_ ? gather(pressure, 1, pressure.tape().read(own_)) : pressure;
  const Tensor forces = reshape(reshape(own, {-1, 1, count_, 1}) * corners, {-1, 3, nodes_.shape()[0]});
  return scatter_add(transpose(forces), 1, corners.tape().read(nodes_), node_count_);
}

Tensor FollowerPressure::FacetBlock::forces(const Tensor& pressure, const Tensor& u) const {
  const Tangents x = deformed_tangents(u);
  return assemble(pressure, tested(cross_product(x.xi, x.eta), face_values));
}

Tensor FollowerPressure::FacetBlock::rate(Part part, const Tensor& pressure, const Tensor& u, const Tensor& v) const {
  const Tensor corners = at_corners(v), values = matmul(corners, table(face_values, v));
  const Tangents x = deformed_tangents(u), slopes = tangents(corners);
  const Tensor whole = tested(cross_product(slopes.xi, x.eta) + cross_product(x.xi, slopes.eta), face_values);
  const Tensor transposed =
      tested(cross_product(x.eta, values), face_slopes_xi) + tested(cross_product(values, x.xi), face_slopes_eta);
  return assemble(pressure, 0.5 * (part == Part::symmetric ? whole + transposed : whole - transposed));
}

}  // namespace fempinn::detail
