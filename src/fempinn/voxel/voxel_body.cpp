#include <fempinn/voxel/voxel_body.hpp>

#include <algorithm>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

/// On fewer elements a direct factor is as fast.
constexpr Index fewest_voxels = 4000;
/// Coarse voxels lock in a thin or a nearly incompressible part, and join what is apart in a fine lattice of struts.
/// Trabecular bone has 0.54 elements a node, and there algebraic multigrid is three times as fast.
constexpr Index fewest_voxels_across = 6;
constexpr double largest_voxel_poisson = 0.46, fewest_voxels_a_node = 0.65;
constexpr double largest_voxel_aspect = 4, largest_slenderness = 30, largest_distortion = 0.35;
/// A rotation of the voxels strains a distorted mesh, and a slender part rotates as it bends. Where the product of the
/// distortion and the slenderness is over this, algebraic multigrid was faster on beams and plates.
constexpr double largest_bent_distortion = 1.5;
/// Up to this contrast, three cycles bring the error of a cantilever under 5%. A more slender one has a cheap factor.
constexpr double largest_plain_contrast = 10, largest_plain_slenderness = 3;

Index components_of(const Body& body) { return body.law().unknown == Unknown::scalar ? 1 : 3; }

bool has_several_ratios(const Body& body) {
  const std::span<const double> poisson = body.law().poisson;
  return components_of(body) == 3 && std::ranges::adjacent_find(poisson, std::not_equal_to()) != poisson.end();
}

}  // namespace

std::optional<VoxelMesh> suitable_voxels(const Mesh& mesh, const BodyLaw& law, const ElementRule& rule,
                                         const Elimination& elimination) {
  if (mesh.element_count() < fewest_voxels || !law.anisotropy.empty() || !law.film.empty() ||
      !elimination.dependents().empty() || rule.gauss_order < 2 ||
      std::ranges::any_of(law.poisson, [](double poisson) { return poisson > largest_voxel_poisson; }))
    return {};
  for (Index element = 1; element < mesh.element_count() && rule.kind == ElementKind::listed; ++element) {
    if (element_kind_of(mesh, rule, element) != element_kind_of(mesh, rule, 0)) return {};
  }
  std::optional<VoxelMesh> voxels = find_voxels(mesh);
  if (!voxels) return {};
  const VoxelShape& shape = voxels->layout.shape();
  const auto nodes = std::ranges::count_if(voxels->node_places, [](std::int32_t place) { return place >= 0; });
  const bool is_stocky = std::ranges::min(shape.voxels) >= fewest_voxels_across &&
                         slenderness_of(shape) <= largest_slenderness &&
                         static_cast<double>(mesh.element_count()) >= fewest_voxels_a_node * static_cast<double>(nodes);
  const bool is_scalar = law.unknown == Unknown::scalar;
  const bool is_regular = voxels->distortion <= largest_distortion &&
                          (is_scalar || voxels->distortion * slenderness_of(shape) <= largest_bent_distortion) &&
                          std::ranges::max(shape.spacing) <= largest_voxel_aspect * std::ranges::min(shape.spacing);
  return is_stocky && is_regular ? std::move(voxels) : std::nullopt;
}

bool is_plain_block(const VoxelMesh& voxels, double contrast) {
  const auto [x, y, z] = voxels.layout.shape().voxels;
  return voxels.distortion == 0 && std::ssize(voxels.element_places) == x * y * z &&
         contrast <= largest_plain_contrast && slenderness_of(voxels.layout.shape()) <= largest_plain_slenderness;
}

VoxelBody::VoxelBody(const Body& body, const Elimination& elimination, const VoxelMesh& voxels, DType dtype)
    : body_(body),
      voxels_(voxels),
      cycle_({body.engine(), voxels_.layout},
             {components_of(body), dtype, body.kind(0), has_several_ratios(body), true}),
      staged_(voxels_.layout.size()) {
  body.engine().defer([this, &elimination] {
    for (Index c = 0; c < components_of(body_); ++c) {
      for (Index node = 0; node < body_.node_count(); ++node) {
        const Index place = voxels_.node_places[node];
        if (place >= 0) staged_[place] = elimination.is_held(3 * node + c) ? 1 : 0;
      }
      cycle_.held().write(staged_, c * std::ssize(staged_));
    }
  });
}

void VoxelBody::set_moduli(std::span<const double> young, const Variable& mu, const Variable& ratio) {
  const auto write = [&](const Variable& own, const Variable& further, const auto& value_of) {
    const Index size = own.shape().size();
    std::ranges::fill(staged_, 0);
    for (Index element = 0; element < (size == 1 ? 1 : body_.element_count()); ++element)
      staged_[size == 1 ? 0 : voxels_.element_places[element]] = value_of(element);
    own.write(std::span<const double>(staged_).first(size));
    if (further && further != own) further.write(std::span<const double>(staged_).first(size));
  };
  const auto unit = [law = body_.law()](Index element) { return unit_moduli(law, element); };
  const double volume = voxels_.layout.shape().voxel_volume();
  write(cycle_.mu(), mu, [&](Index element) { return volume * young[element] * unit(element).mu; });
  write(cycle_.ratio(), ratio, [&](Index element) { return unit(element).lambda / unit(element).mu; });
  cycle_.set_up();
}

void VoxelBody::write_nodes(std::span<const double> values, const Variable& field) {
  std::ranges::fill(staged_, 0);
  for (Index c = 0; c < field.shape()[0]; ++c) {
    for (Index node = 0; node < std::ssize(voxels_.node_places); ++node) {
      if (voxels_.node_places[node] >= 0) staged_[voxels_.node_places[node]] = values[3 * node + c];
    }
    field.write(staged_, c * std::ssize(staged_));
  }
}

void VoxelBody::read_nodes(const Variable& field, std::span<double> values) {
  std::ranges::fill(values, 0);
  for (Index c = 0; c < field.shape()[0]; ++c) {
    field.read(staged_, c * std::ssize(staged_));
    for (Index node = 0; node < std::ssize(voxels_.node_places); ++node) {
      if (voxels_.node_places[node] >= 0) values[3 * node + c] = staged_[voxels_.node_places[node]];
    }
  }
}

void VoxelBody::read_elements(const Variable& field, std::span<double> values) {
  field.read(staged_);
  std::ranges::transform(voxels_.element_places, values.begin(), [&](Index place) { return staged_[place]; });
}

Tensor VoxelBody::precondition(const Tensor& residuals) {
  return on_grid(residuals, [&](const Tensor& b) { return cycle_(b); });
}

Tensor VoxelBody::polynomial(const Tensor& forces, int degree, double lowest) {
  const VoxelStiffness stiffness = cycle_.stiffness(forces.tape());
  return on_grid(forces, [&](const Tensor& b) {
    return chebyshev([&](const Tensor& x) { return stiffness(x); }, [&](const Tensor& r) { return cycle_(r); }, b,
                     degree, lowest);
  });
}

Tensor VoxelBody::on_grid(const Tensor& nodal, LinearMap map) {
  Tape& tape = nodal.tape();
  const Index batch = nodal.shape()[0], components = components_of(body_), size = voxels_.layout.size();
  if (!to_grid_) {
    Engine& engine = body_.engine();
    to_grid_ = engine.variable("voxels' degrees of freedom", Role::mesh, {components * size}, DType::int32);
    from_grid_ = engine.variable("nodes' places", Role::mesh, {components * body_.node_count()}, DType::int32);
    const auto fill = [=, this] {
      std::vector<std::int32_t> dofs(components * size, -1), places(components * body_.node_count(), -1);
      for (std::int32_t dof = 0; dof < std::ssize(places); ++dof) {
        const Index place = voxels_.node_places[dof / components];
        if (place >= 0) dofs[places[dof] = static_cast<std::int32_t>(dof % components * size + place)] = dof;
      }
      to_grid_.write(dofs);
      from_grid_.write(places);
    };
    engine.defer(fill, sizeof(std::int32_t) * components * (size + body_.node_count()));
  }
  std::vector<Tensor> images;
  for (Index sample = 0; sample < batch; ++sample) {
    const Tensor b = gather(reshape(slice(nodal, 0, sample, sample + 1), {-1}), 0, tape.read(to_grid_));
    const Tensor x = gather(reshape(map(reshape(b, cycle_.field_shape())), {-1}), 0, tape.read(from_grid_));
    images.push_back(reshape(x, nodal.shape().with(0, 1)));
  }
  return concatenate(images, 0);
}

}  // namespace fempinn::detail
