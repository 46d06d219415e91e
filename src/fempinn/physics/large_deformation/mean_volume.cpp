#include <fempinn/physics/large_deformation/mean_volume.hpp>

#include <cmath>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

/// A change of volume that varies within an element meets at most the bulk modulus of this Poisson's ratio. It is
/// the largest tried at which 20-node hexahedra are no stiffer in a bonded pad than eight-node ones with their mean J.
constexpr double most_point_poisson = 0.45;

double bulk_over_shear(double poisson) {
  const Isotropic<double> material = unit_material(poisson);
  return material.lambda / material.mu + 2.0 / 3;
}

/// The energy is quadratic in the departure from the mean, so the share is the root of the moduli's ratio.
double kept_share(const Body& body, Index element) {
  const Mesh& mesh = body.mesh();
  if (is_hex8(mesh, element)) return body.kind(element) == ElementKind::full ? 1 : 0;
  const ElementKind meant = body.rule().kind == ElementKind::listed ? mesh.element_kinds[element] : body.rule().kind;
  if (!projects_dilatation(meant) || body.poisson(element) <= most_point_poisson) return 1;
  return std::sqrt(bulk_over_shear(most_point_poisson) / bulk_over_shear(body.poisson(element)));
}

bool keeps_part(const Body& body) {
  for (Index element = 0; element < body.element_count(); ++element) {
    if (const double share = kept_share(body, element); share > 0 && share < 1) return true;
  }
  return false;
}

}  // namespace

MeanVolume::MeanVolume(const Body& body)
    : elements_(body, [body](Index element) { return kept_share(body, element) < 1; }) {
  if (!keeps_part(body)) return;
  kept_shares_ = body.engine().variable("shares of point volumes", Role::mesh, {body.element_count()}, DType::float64);
  const auto fill = [body, table = kept_shares_] {
    std::vector<double> shares(body.element_count());
    for (Index element = 0; element < body.element_count(); ++element) shares[element] = kept_share(body, element);
    table.write(shares);
  };
  body.engine().defer(fill, kept_shares_.type().bytes());
}

Tensor MeanVolume::operator()(const Tensor& field) const {
  const Tensor mean = elements_.averaged(field);
  return kept_shares_ ? mean + cast(field.tape().read(kept_shares_), field.dtype()) * (field - mean) : mean;
}

}  // namespace fempinn::detail
