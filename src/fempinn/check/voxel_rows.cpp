#include <fempinn/check/table.hpp>

#include <fmt/core.h>

#include <fempinn/core/random.hpp>
#include <fempinn/fem/voxel/grid.hpp>

namespace fempinn::detail {
namespace {

/// Runs of solid and void voxels along x, so that some whole packs are missing.
VoxelLayout streaked_layout(const GridPosition& voxels, bool is_periodic) {
  VoxelLayout::Builder solid({voxels, {1, 1.3, 0.9}, is_periodic});
  Random random(13);
  bool is_solid = true;
  for (Index k = 0; k < voxels[0] * voxels[1] * voxels[2]; ++k) {
    if (is_solid) solid.add(k % voxels[0], k / voxels[0] % voxels[1], k / voxels[0] / voxels[1]);
    if (random.below(is_solid ? 4 : 20) == 0) is_solid = !is_solid;
  }
  return VoxelLayout(std::move(solid));
}

std::string grid_text(const VoxelShape& shape) {
  return fmt::format("{}x{}x{}{}", shape.voxels[0], shape.voxels[1], shape.voxels[2],
                     shape.is_periodic ? " periodic" : "");
}

Variable written(Engine& engine, const Shape& shape, DType dtype, const std::vector<double>& values) {
  const Variable variable = engine.variable("voxels' values", Role::mesh, shape, dtype);
  variable.write(values);
  return variable;
}

/// Its inputs are x, mu, b and the weights.
using StiffnessUse = std::function<Tensor(const VoxelStiffness&, const Tensor& solid, std::span<const Tensor> inputs)>;

Row stiffness_row(const char* name, const VoxelLayout& layout, Index components, ElementKind kind,
                  const StiffnessUse& use) {
  const bool varies = kind != ElementKind::full;
  const auto build = [=](Engine& engine, DType dtype) -> Expression {
    std::vector<double> mask(layout.size()), ratios(varies ? layout.size() : 1);
    layout.for_solid_voxels([&](const GridPosition&, Index place) { mask[place] = 1; });
    for (std::size_t k = 0; k < ratios.size(); ++k) ratios[k] = 1.5 - 0.25 * static_cast<double>(k % 7);
    return [=, grid = VoxelGrid(engine, layout), solid = written(engine, {1, layout.size()}, dtype, mask),
            ratio = written(engine, {1, std::ssize(ratios)}, dtype, ratios)](std::span<const Tensor> x) {
      Tape& tape = x[0].tape();
      return use({&grid, x[1] * tape.read(solid), tape.read(ratio), kind}, tape.read(solid), x);
    };
  };
  const Shape field{components, layout.size()}, one = field.with(0, 1);
  return {fmt::format("{}, {}, {} components, element kind {}", name, grid_text(layout.shape()), components,
                      static_cast<int>(kind)),
          {{field}, {one, 0.5, 2}, {field}, {varies ? field : one}},
          build};
}

Row transfer_row(const VoxelLayout& fine, Transfer kind, Index components) {
  const VoxelLayout other = kind >= Transfer::to_nodes ? fine : fine.coarser();
  const auto build = [=](Engine& engine, DType) -> Expression {
    return [=, from = VoxelGrid(engine, other), to = VoxelGrid(engine, fine)](std::span<const Tensor> x) {
      return transfer(kind, from, to, x[0], x[1]);
    };
  };
  return {fmt::format("voxel_transfer of kind {}, {}", static_cast<int>(kind), grid_text(fine.shape())),
          {{{components, other.size()}}, {{components, fine.size()}}},
          build};
}

}  // namespace

std::vector<Row> voxel_rows() {
  const auto relax = [](const VoxelStiffness& k, const Tensor&, auto x) { return k.relax(x[2], x[0], x[3], 0.7); };
  const auto both = [](const VoxelStiffness& k, const Tensor&, auto x) { return k(k.residual(x[2], x[0], x[3])); };
  const auto work = [](const VoxelStiffness& k, const Tensor& solid, auto x) { return solid * k.work(x[0], x[2]); };
  const auto unbalanced = [](const VoxelStiffness& k, const Tensor&, auto x) {
    const Tensor gradient = reshape(slice(slice(x[2], 0, 0, 1), 1, 0, 9), {3, 3});
    return k.unbalanced(cast(gradient, DType::float64), x[0]);
  };
  const VoxelLayout open = streaked_layout({20, 3, 2}, false), closed = streaked_layout({19, 2, 3}, true),
                    flat = streaked_layout({16, 5, 1}, true);
  std::vector<Row> rows{stiffness_row("voxel_stencil", open, 3, ElementKind::full, relax),
                        stiffness_row("voxel_stencil", closed, 3, ElementKind::enhanced, relax),
                        stiffness_row("voxel_stencil", flat, 3, ElementKind::bbar, both),
                        stiffness_row("voxel_stencil", closed, 1, ElementKind::full, both),
                        stiffness_row("voxel_work", closed, 3, ElementKind::incompatible, work),
                        stiffness_row("voxel_work", open, 1, ElementKind::full, work)};
  for (const Index components : {1, 3}) {
    rows.push_back(
        stiffness_row("voxel_stencil with a mean gradient", closed, components, ElementKind::full, unbalanced));
    rows.back().differentiable = false;
  }
  for (const Transfer kind : {Transfer::prolong, Transfer::split, Transfer::to_nodes}) {
    rows.insert(rows.end(), {transfer_row(open, kind, 3), transfer_row(closed, kind, 1), transfer_row(flat, kind, 2)});
  }
  return rows;
}

}  // namespace fempinn::detail
