#include <fempinn/physics/large_deformation/extrapolation.hpp>

#include <algorithm>
#include <map>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::detail {
namespace {

/// Elements that agree in this have the same cell and the same points.
std::pair<std::size_t, bool> fit_key(const Body& body, Index element) {
  return {body.mesh().nodes_of(element).size(), body.kind(element) == ElementKind::reduced};
}

std::vector<double> fit_weights(const Body& body, Index element) {
  const Mesh& mesh = body.mesh();
  std::vector<double> weights(Index{body.point_count()} * mesh.width);
  auto row = weights.begin();
  if (is_hex8(mesh, element)) {
    const Quadrature<double>& rule = gauss_rule(body.rule().gauss_order);
    for (const auto& point : rule) {
      const Octet<double> corners = to_corners(monomials(rule.extrapolation * point.at));
      std::ranges::transform(corners.values, row, [&](double value) { return 8 * value / rule.count; });
      row += mesh.width;
    }
    return weights;
  }
  const Cell& cell = cell_of(mesh, element);
  for (const CellPoint& point : cell.points(body.kind(element) == ElementKind::reduced)) {
    std::copy_n(point.fit.begin(), cell.node_count(), row);
    row += mesh.width;
  }
  return weights;
}

}  // namespace

Extrapolation::Extrapolation(const Body& body) : body_(body) {
  Engine& engine = body.engine();
  const Mesh& mesh = body.mesh();
  std::map<std::pair<std::size_t, bool>, Index> examples;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    examples.try_emplace(fit_key(body, element), element);
  }
  for (const auto& example : examples) {
    const auto is_alike = [body, key = example.first](Index element) { return fit_key(body, element) == key; };
    fits_.push_back({ElementSubset(body, is_alike),
                     engine.variable("extrapolation", Role::mesh, {body.point_count(), mesh.width}, DType::float64)});
    fits_.back().weights.write(fit_weights(body, example.second));
  }

  corners_ = engine.variable("element corners", Role::mesh, {std::ssize(mesh.elements)}, DType::int32);
  const auto fill = [body, corners = corners_] {
    std::vector<std::int32_t> nodes = body.mesh().elements;
    std::ranges::replace(nodes, Mesh::no_node, 0);
    corners.write(nodes);
  };
  engine.defer(fill, corners_.type().bytes());
}

Tensor Extrapolation::to_corners(const Tensor& field) const {
  Tensor corners;
  for (const auto& [elements, weights] : fits_) {
    const Tensor part = matmul(transpose(elements.masked(field)), cast(field.tape().read(weights), field.dtype()));
    corners = corners ? corners + part : part;
  }
  return corners;
}

Tensor Extrapolation::to_nodes(const Tensor& field) const {
  Tape& tape = field.tape();
  const Index nodes = body_.node_count();
  const Tensor corners = reshape(to_corners(field), field.shape().with(3, 1).with(4, corners_.shape()[0]));
  const Tensor sums = scatter_add(corners, 4, tape.read(corners_), nodes);
  return sums * reshape(body_.corner_shares(Internal(), tape, field.dtype()), {nodes});
}

}  // namespace fempinn::detail
