#include <fempinn/fem/large_deformation/hourglass.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/large_deformation/matrix_field.hpp>

namespace fempinn::detail {
namespace {

constexpr int element_corners = 8;

/// Corner c of element e is node c E + e.
Mesh detached_elements(const Mesh& mesh) {
  const Index elements = mesh.element_count();
  Mesh detached{.nodes = std::vector<double>(3 * mesh.elements.size()),
                .elements = std::vector<std::int32_t>(mesh.elements.size()),
                .element_kinds = mesh.element_kinds};
  for (Index k = 0; k < std::ssize(mesh.elements); ++k) {
    const Index node = k % element_corners * elements + k / element_corners;
    detached.elements[k] = static_cast<std::int32_t>(node);
    std::copy_n(&mesh.nodes[Index{3} * mesh.elements[k]], 3, &detached.nodes[3 * node]);
  }
  return detached;
}

std::vector<double> poisson_ratios(const Body& body) {
  std::vector<double> ratios(body.element_count());
  for (Index element = 0; element < body.element_count(); ++element) ratios[element] = body.poisson(element);
  return ratios;
}

std::vector<double> shape_functions(const Quadrature<double>& rule) {
  std::vector<double> values;
  for (int corner = 0; corner < element_corners; ++corner) {
    for (const auto& point : rule) values.push_back(to_corners(monomials(point.at))[corner]);
  }
  return values;
}

/// From values at the corners to [B, corners E, 3].
Tensor as_detached_nodes(const Tensor& values) { return transpose(reshape(values, {values.shape()[0], 3, -1})); }

}  // namespace

Hourglass::Hourglass(const Body& body)
    : body_(body),
      detached_mesh_(std::make_shared<const Mesh>(detached_elements(body.mesh()))),
      detached_(body.engine(), *detached_mesh_, body.rule(), poisson_ratios(body)) {
  Engine& engine = body.engine();
  const Index elements = body.element_count(), count = element_corners * elements;
  const Quadrature<double>& rule = gauss_rule(body.rule().gauss_order);
  interpolation_ = engine.variable("shape functions", Role::mesh, {element_corners, rule.count}, DType::float64);
  interpolation_.write(shape_functions(rule));
  corners_ = engine.variable("element corners", Role::mesh, {count}, DType::int32);
  offsets_ = engine.variable("corner offsets", Role::mesh, {1, 3, 1, element_corners, elements}, DType::float64);
  const auto fill = [count, body, detached = detached_mesh_, corners = corners_, offsets = offsets_] {
    const Mesh& mesh = body.mesh();
    std::vector<std::int32_t> nodes(count);
    std::vector<double> values(3 * count);
    for (Index k = 0; k < count; ++k) {
      const Index copy = detached->elements[k];
      const Point offset = position(mesh, mesh.elements[k]) - element_shape(mesh, k / element_corners)[0];
      nodes[copy] = mesh.elements[k];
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
  return at_corners(stiffness_product(detached_, as_detached_nodes(h), 1 / body_.volumes(h.tape(), h.dtype())));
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
