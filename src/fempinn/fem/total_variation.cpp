#include <fempinn/fem/total_variation.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn {

TotalVariation::TotalVariation(const Body& body) : element_count_(body.element_count()) {
  const Mesh& mesh = body.mesh();
  const std::vector<double> volumes = detail::element_volumes(mesh);
  const double unit = std::pow(std::accumulate(volumes.begin(), volumes.end(), 0.0), 2.0 / 3);
  const detail::Incidence at = detail::incidence(mesh);
  std::vector<std::int32_t> first, second;
  std::vector<double> areas;
  for (detail::Face face = 0; face < detail::element_sides * mesh.element_count(); ++face) {
    const std::int32_t element = face / detail::element_sides;
    const Index other = detail::has_face(mesh, face) ? detail::element_across(mesh, at, face) : -1;
    if (other < element) continue;
    const auto [x, y, z] = detail::inward_area(mesh, face);
    first.push_back(element);
    second.push_back(static_cast<std::int32_t>(other));
    areas.push_back(std::hypot(x, y, z) / unit);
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
