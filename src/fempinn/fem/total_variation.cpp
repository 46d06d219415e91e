#include <fempinn/fem/total_variation.hpp>

#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/fem/element_geometry.hpp>
#include <fempinn/fem/topology.hpp>

namespace fempinn {
namespace {

/// From the diagonals, which is exact for a flat face.
double area_of_face(const Mesh& mesh, const detail::ElementFace& face) {
  const auto corner = [&](int i, int j) {
    const int bits = face.side << face.axis | i << (face.axis + 1) % 3 | j << (face.axis + 2) % 3;
    return detail::position(mesh, mesh.elements[8 * face.element + detail::lexicographic(bits)]);
  };
  return detail::norm(cross(corner(1, 1) - corner(0, 0), corner(0, 1) - corner(1, 0))) / 2;
}

}  // namespace

TotalVariation::TotalVariation(const Body& body) : element_count_(body.element_count()) {
  const Mesh& mesh = body.mesh();
  const std::vector<double> volumes = detail::element_volumes(mesh);
  const double unit = std::pow(std::accumulate(volumes.begin(), volumes.end(), 0.0), 2.0 / 3);
  const detail::FaceNeighbours neighbours(mesh);
  std::vector<std::int32_t> first, second;
  std::vector<double> areas;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    for (int k = 0; k < 6; ++k) {
      const detail::ElementFace face{element, k / 2, k % 2};
      const auto other = neighbours.across(face);
      if (!other || other->element < element) continue;
      first.push_back(static_cast<std::int32_t>(element));
      second.push_back(static_cast<std::int32_t>(other->element));
      areas.push_back(area_of_face(mesh, face) / unit);
    }
  }
  if (areas.empty()) return;

  Engine& engine = body.engine();
  const Shape faces{std::ssize(areas)};
  first_ = engine.variable("element before each face", Role::mesh, faces, DType::int32);
  second_ = engine.variable("element behind each face", Role::mesh, faces, DType::int32);
  areas_ = engine.variable("face areas", Role::mesh, faces, DType::float64);
  first_.write(first);
  second_.write(second);
  areas_.write(areas);
}

Tensor TotalVariation::operator()(const Tensor& field, const Tensor& smoothing) const {
  if (const Shape shape = field.shape(); shape.rank() == 0 || shape[-1] != element_count_) {
    detail::refuse("TotalVariation: expected a field [1, {}], but got {}", element_count_, shape.text());
  }
  Tape& tape = field.tape();
  if (!areas_) return tape.constant(0, DType::float64);
  const Label label(tape, "total variation");
  const Tensor values = cast(field, DType::float64);
  const Tensor width = cast(smoothing, DType::float64);
  const Tensor jump = gather(values, -1, tape.read(first_)) - gather(values, -1, tape.read(second_));
  return sum(tape.read(areas_) * (sqrt(square(jump) + square(width)) - width));
}

}  // namespace fempinn
