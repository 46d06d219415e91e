#include <fempinn/physics/large_deformation/hourglass.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/physics/large_deformation/matrix_field.hpp>

namespace fempinn::detail {
namespace {

constexpr int element_corners = 8;

/// Corner c of element e is node c E + e. The nodes that stand for other cells are unused.
Mesh detached_elements(const Body& body) {
  const Mesh& mesh = body.mesh();
  const Index elements = mesh.element_count();
  Mesh detached{.nodes = std::vector<double>(3 * elements * element_corners)};
  detached.elements.reserve(element_corners * elements);
  for (Index element = 0; element < elements; ++element) {
    if (!is_hex8(mesh, element)) continue;
    if (body.rule().kind == ElementKind::listed) detached.element_kinds.push_back(body.kind(element));
    for (int corner = 0; corner < element_corners; ++corner) {
      const Index node = corner * elements + element;
      detached.elements.push_back(static_cast<std::int32_t>(node));
      std::copy_n(position(mesh, mesh.nodes_of(element)[corner]).values, 3, &detached.nodes[3 * node]);
    }
  }
  return detached;
}

std::vector<double> poisson_ratios(const Body& body) {
  std::vector<double> ratios;
  for (Index element = 0; element < body.element_count(); ++element) {
    if (is_hex8(body.mesh(), element)) ratios.push_back(body.poisson(element));
  }
  return ratios;
}

std::vector<double> shape_functions(const Body& body) {
  std::vector<double> values(Index{element_corners} * body.point_count());
  for (Index corner = 0; corner < element_corners; ++corner) {
    Index k = corner * body.point_count();
    for (const auto& point : gauss_rule(body.rule().gauss_order)) {
      values[k++] = to_corners(monomials(point.at)).values[corner];
    }
  }
  return values;
}

/// From values at the corners to [B, corners E, 3].
Tensor as_detached_nodes(const Tensor& values) { return transpose(reshape(values, {values.shape()[0], 3, -1})); }

}  // namespace

Hourglass::Hourglass(const Body& body)
    : body_(body),
      detached_mesh_(std::make_shared<const Mesh>(detached_elements(body))),
      detached_(body.engine(), *detached_mesh_, body.rule(), poisson_ratios(body)) {
  Engine& engine = body.engine();
  const Index elements = body.element_count(), count = element_corners * elements;
  interpolation_ =
      engine.variable("shape functions", Role::mesh, {element_corners, body.point_count()}, DType::float64);
  interpolation_.write(shape_functions(body));
  corners_ = engine.variable("element corners", Role::mesh, {count}, DType::int32);
  offsets_ = engine.variable("corner offsets", Role::mesh, {1, 3, 1, element_corners, elements}, DType::float64);
  const auto fill = [count, body, detached = detached_mesh_, corners = corners_, offsets = offsets_] {
    const Mesh& mesh = body.mesh();
    std::vector<std::int32_t> nodes(count);
    std::vector<double> values(3 * count);
    for (const Index copy : detached->elements) {
      const Index element = copy % mesh.element_count();
      nodes[copy] = mesh.nodes_of(element)[copy / mesh.element_count()];
      const Point offset = position(mesh, nodes[copy]) - centroid(mesh, element);
      for (int axis = 0; axis < 3; ++axis) values[axis * count + copy] = offset[axis];
    }
    corners.write(nodes);
    offsets.write(values);
  };
  engine.defer(fill, corners_.type().bytes() + offsets_.type().bytes());
}

Tensor Hourglass::at_corners(const Tensor& nodal) const {
  return reshape(transpose(nodal), {nodal.shape()[0], -1, 1, element_corners, body_.element_count()});
}

Tensor Hourglass::remainder(const Tensor& u, const Tensor& mean_gradient) const {
  Tape& tape = u.tape();
  const Tensor values = at_corners(gather(u, 1, tape.read(corners_)));
  return values - mean(values, 3, Keep::axes) - matrix::product(mean_gradient, cast(tape.read(offsets_), u.dtype()));
}

Tensor Hourglass::force_density(const Tensor& h) const {
  return at_corners(stiffness_product(detached_, as_detached_nodes(h), 1 / detached_.volumes(h.tape(), h.dtype())));
}

Tensor Hourglass::stress(const Tensor& h) const {
  const Tensor corners = at_corners(recovered_stress(detached_, as_detached_nodes(h)));
  return matrix::from_voigt(transpose(matmul(transpose(corners), cast(h.tape().read(interpolation_), h.dtype()))));
}

Tensor Hourglass::assemble(const Tensor& density, const Tensor& young) const {
  Tape& tape = density.tape();
  const Tensor weights = reshape(young * body_.volumes(tape, density.dtype()), {young.shape()[0], 1, 1, 1, -1});
  return scatter_add(as_detached_nodes(weights * density), 1, tape.read(corners_), body_.node_count());
}

}  // namespace fempinn::detail
