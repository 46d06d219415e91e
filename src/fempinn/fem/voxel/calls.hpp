// The three operations on a grid of voxels, as a back end sees them. Each call computes one place of its result, as the
// CPU's reference kernels and a GPU's threads do. The CPU's tuned kernels and the GPU's stencil use only its operands.
#pragma once

#include <bit>

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/fem/voxel/element.hpp>

namespace fempinn::detail {

/// Inputs: x [C, M], mu [1, M], ratio [1, M] or [1, 1], the table of packs, and then those of b, the weights and the
/// mean gradient that the form has.
extern const Operation voxel_stencil_operation;
/// Inputs: u and v [C, M], the ratio, and the table of packs.
extern const Operation voxel_work_operation;
/// Inputs: x [C, M], its table, the result's table, and optionally an addend.
extern const Operation voxel_transfer_operation;

/// A shape as attributes, which may hold no floating-point number.
struct ShapeBits {
  ShapeBits() = default;
  explicit ShapeBits(const VoxelShape& shape)
      : spacing(std::bit_cast<decltype(spacing)>(shape.spacing)),
        voxels{static_cast<std::int32_t>(shape.voxels[0]), static_cast<std::int32_t>(shape.voxels[1]),
               static_cast<std::int32_t>(shape.voxels[2])},
        is_periodic(shape.is_periodic ? 1 : 0) {}
  VoxelShape shape() const {
    return {{voxels[0], voxels[1], voxels[2]}, std::bit_cast<std::array<double, 3>>(spacing), is_periodic != 0};
  }

  std::array<std::uint64_t, 3> spacing;
  std::array<std::int32_t, 3> voxels;
  std::int32_t is_periodic;
};

/// The result is x + factor weights (b - K x), without the terms that the form lacks.
struct StencilForm {
  enum Term : std::int32_t { has_b = 1, has_weights = 2, has_x = 4, has_gradient = 8 };

  ShapeBits grid;
  std::uint64_t factor_bits;
  ElementKind kind;
  std::int32_t terms;

  double factor() const { return std::bit_cast<double>(factor_bits); }
  /// The position among the inputs of b, the weights or the gradient, or -1.
  int input_of(Term term) const {
    return (terms & term) == 0 ? -1 : 4 + std::popcount(static_cast<unsigned>(terms & (term - 1) & ~has_x));
  }
};

/// Reads the modes of the voxel at a position.
template <class Work, class Real, int components>
FEMPINN_PORTABLE void read_modes(const VoxelPacks& packs, const Real* field, const GridPosition& at,
                                 Work (&modes)[components][8]) {
  FEMPINN_UNROLL
  for (int corner = 0; corner < 8; ++corner) {
    const Index place = packs.place(at[0] + (corner & 1), at[1] + (corner >> 1 & 1), at[2] + (corner >> 2));
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) modes[c][corner] = place < 0 ? Work{} : field[c * packs.size + place];
  }
  FEMPINN_UNROLL
  for (int c = 0; c < components; ++c) to_walsh(modes[c]);
}

template <class Real>
struct StencilOperands {
  VoxelPacks packs;
  ElementKind kind;
  const Real *x, *mu, *ratio, *b, *weights;
  const double* gradient;
  Real* result;
  Index ratio_step;    ///< 0 if all voxels have one ratio, and otherwise 1.
  Index weights_step;  ///< The step from one component's weights to the next's.
  double factor;
  bool has_x;

  /// Stores the result at one place, from the force there.
  template <class Work>
  FEMPINN_PORTABLE void finish(int component, Index place, Work force) const {
    const Index at = component * packs.size + place;
    Work value = static_cast<Work>(factor) * (b ? b[at] - force : -force);
    if (weights) value *= weights[component * weights_step + place];
    result[at] = static_cast<Real>(has_x ? x[at] + value : value);
  }
};

/// Makes the operands of each run from a request, which does not last.
template <class Real>
auto stencil_operands(const KernelRequest& request) {
  const auto form = request.attributes.as<StencilForm>();
  const int b = form.input_of(StencilForm::has_b), weights = form.input_of(StencilForm::has_weights),
            gradient = form.input_of(StencilForm::has_gradient);
  const Index size = request.output.shape[1], ratio_step = request.inputs[2].shape.size() > 1 ? 1 : 0,
              weights_step = weights >= 0 && request.inputs[weights].shape.size() > size ? size : 0;
  return [=](const Buffers& buffers) {
    return StencilOperands<Real>{{form.grid.shape(), buffers.input<std::int32_t>(3), size},
                                 form.kind,
                                 buffers.input<Real>(0),
                                 buffers.input<Real>(1),
                                 buffers.input<Real>(2),
                                 b < 0 ? nullptr : buffers.input<Real>(b),
                                 weights < 0 ? nullptr : buffers.input<Real>(weights),
                                 gradient < 0 ? nullptr : buffers.input<double>(gradient),
                                 buffers.result<Real>(),
                                 ratio_step,
                                 weights_step,
                                 form.factor(),
                                 (form.terms & StencilForm::has_x) != 0};
  };
}

/// A node sums the forces of its eight voxels, so no two calls write to one place.
template <class Work, class Real, int components>
struct StencilCall : StencilOperands<Real> {
  FEMPINN_PORTABLE void operator()(Index place) const {
    const VoxelPacks& packs = this->packs;
    const VoxelScales<Work> scales(packs.shape, this->gradient);
    Work force[components] = {};
    GridPosition node;
    const bool is_node = packs.locate(place, node);
    for (int corner = 0; corner < 8 && is_node; ++corner) {
      const GridPosition at{packs.shape.wrapped(node[0] - (corner & 1), 0),
                            packs.shape.wrapped(node[1] - (corner >> 1 & 1), 1),
                            packs.shape.wrapped(node[2] - (corner >> 2), 2)};
      const Index voxel = packs.place(at);
      if (voxel < 0 || this->mu[voxel] == 0) continue;
      Work u[components][8], f[components][8];
      read_modes(packs, this->x, at, u);
      modal_forces(
          scales,
          VoxelModuli<Work>::template of<Work>(this->kind, this->mu[voxel], this->ratio[this->ratio_step * voxel]), u,
          f);
      FEMPINN_UNROLL
      for (int c = 0; c < components; ++c) force[c] += at_corner(f[c], corner);
    }
    FEMPINN_UNROLL
    for (int c = 0; c < components; ++c) this->finish(c, place, force[c]);
  }
};

template <class Real>
struct WorkOperands {
  VoxelPacks packs;
  ElementKind kind;
  const Real *u, *v, *ratio;
  Real* result;
  Index ratio_step;
};

template <class Real>
auto work_operands(const KernelRequest& request) {
  const auto form = request.attributes.as<StencilForm>();
  const Index size = request.output.shape[1], ratio_step = request.inputs[2].shape.size() > 1 ? 1 : 0;
  return [=](const Buffers& buffers) {
    return WorkOperands<Real>{{form.grid.shape(), buffers.input<std::int32_t>(3), size},
                              form.kind,
                              buffers.input<Real>(0),
                              buffers.input<Real>(1),
                              buffers.input<Real>(2),
                              buffers.result<Real>(),
                              ratio_step};
  };
}

template <class Work, class Real, int components>
struct WorkCall : WorkOperands<Real> {
  FEMPINN_PORTABLE void operator()(Index place) const {
    GridPosition at;
    Work work = 0;
    if (this->packs.locate(place, at)) {
      Work first[components][8], second[components][8];
      read_modes(this->packs, this->u, at, first);
      read_modes(this->packs, this->v, at, second);
      work = modal_work(VoxelScales<Work>(this->packs.shape),
                        VoxelModuli<Work>::template of<Work>(this->kind, 1, this->ratio[this->ratio_step * place]),
                        first, second);
    }
    this->result[place] = static_cast<Real>(work);
  }
};

/// Each map between two grids is the product of one sparse matrix for each axis. A coarser grid covers the same box, so
/// where a count is odd their nodes do not coincide.
enum class Transfer : std::int32_t {
  prolong,   ///< Linear interpolation from the nodes of a coarser grid.
  restrict,  ///< The transpose of `prolong`. Each later pair is likewise a map and its transpose.
  split,     ///< Each voxel takes the mean over the voxels of a coarser grid that it lies in.
  merge,     ///< Each voxel takes the sum of those of a finer grid, by the share of them that it holds.
  to_nodes,  ///< Each node takes the sum of its eight voxels, in the same grid.
  to_voxels,
};

constexpr Transfer transposed(Transfer kind) { return static_cast<Transfer>(static_cast<int>(kind) ^ 1); }

struct TransferForm {
  ShapeBits from;
  std::array<std::int32_t, 3> to_voxels;
  Transfer kind;

  VoxelShape to() const { return {{to_voxels[0], to_voxels[1], to_voxels[2]}, {}, from.is_periodic != 0}; }
};

/// One axis of a transfer. A target has `width` successive sources, of which some may have no weight.
struct TransferAxis {
  Transfer kind;
  std::int32_t from, to;  ///< Voxels.
  bool is_periodic;

  FEMPINN_PORTABLE int width() const { return kind == Transfer::restrict ? 4 : kind == Transfer::merge ? 3 : 2; }

  FEMPINN_PORTABLE Index first_source(Index target) const {
    if (kind == Transfer::restrict) return target * from / to - 1;
    return kind == Transfer::to_nodes ? target - 1 : target * from / to;
  }

  /// Positions are whole numbers along a length of `from` times `to`.
  template <class Work>
  FEMPINN_PORTABLE Work weight(Index target, Index source) const {
    const bool from_voxels = kind == Transfer::split || kind == Transfer::merge || kind == Transfer::to_nodes,
               to_voxels = kind == Transfer::split || kind == Transfer::merge || kind == Transfer::to_voxels;
    if (!is_periodic && (source < 0 || source + (from_voxels ? 1 : 0) > from || (to_voxels && target == to))) return 0;
    if (kind >= Transfer::to_nodes) return 1;
    const Index here = target * from, there = source * to, coarse = from < to ? from : to, fine = from + to - coarse;
    const Index length = from_voxels
                             ? (here + from < there + to ? here + from : there + to) - (here < there ? there : here)
                             : fine - (here < there ? there - here : here - there);
    return length > 0 ? static_cast<Work>(length) / static_cast<Work>(from_voxels ? coarse : fine) : 0;
  }
};

template <class Real>
struct TransferOperands {
  VoxelPacks from, to;
  Transfer kind;
  int components;
  const Real *x, *addend;
  Real* result;

  FEMPINN_PORTABLE TransferAxis axis(int which) const {
    return {kind, static_cast<std::int32_t>(from.shape.voxels[which]),
            static_cast<std::int32_t>(to.shape.voxels[which]), from.shape.is_periodic};
  }
};

template <class Real>
auto transfer_operands(const KernelRequest& request) {
  const auto form = request.attributes.as<TransferForm>();
  const Shape from = request.inputs[0].shape, to = request.output.shape;
  const bool adds = request.inputs.size() == 4;
  return [=](const Buffers& buffers) {
    return TransferOperands<Real>{{form.from.shape(), buffers.input<std::int32_t>(1), from[1]},
                                  {form.to(), buffers.input<std::int32_t>(2), to[1]},
                                  form.kind,
                                  static_cast<int>(to[0]),
                                  buffers.input<Real>(0),
                                  adds ? buffers.input<Real>(3) : nullptr,
                                  buffers.result<Real>()};
  };
}

/// The sources of one target along one axis.
template <class Work>
struct TransferTaps {
  static constexpr int most = 4;

  FEMPINN_PORTABLE TransferTaps(const TransferAxis& axis, Index target) {
    const Index first = axis.first_source(target), nodes = axis.from + (axis.is_periodic ? 0 : 1);
    FEMPINN_UNROLL
    for (int k = 0; k < most; ++k) {
      if (k == axis.width()) break;
      const Index source = first + k;
      weights[k] = axis.weight<Work>(target, source);
      sources[k] = static_cast<std::uint32_t>(source < 0 ? source + nodes : source < nodes ? source : source - nodes);
    }
  }

  Work weights[most] = {};
  std::uint32_t sources[most] = {};
};

/// A call computes up to three components of its place, from `first_component` on.
template <class Work, class Real>
struct TransferCall : TransferOperands<Real> {
  static constexpr int width = 3;
  int first_component;

  FEMPINN_PORTABLE void operator()(Index place) const {
    const int count = this->components - first_component;
    const Index first = first_component * this->to.size + place;
    Work sums[width] = {};
    FEMPINN_UNROLL
    for (int c = 0; c < width; ++c) sums[c] = c < count && this->addend ? this->addend[first + c * this->to.size] : 0;
    if (GridPosition at; this->to.locate(place, at)) {
      using Taps = TransferTaps<Work>;
      const Taps along(this->axis(0), at[0]), across(this->axis(1), at[1]), up(this->axis(2), at[2]);
      FEMPINN_UNROLL
      for (int k = 0; k < Taps::most * Taps::most; ++k) {
        const int y = k % Taps::most, z = k / Taps::most;
        if (const Work weight = up.weights[z] * across.weights[y]; weight != 0)
          add_row(up.sources[z] * this->from.shape.nodes(1) + across.sources[y], weight, along, sums);
      }
    }
    FEMPINN_UNROLL
    for (int c = 0; c < width; ++c) {
      if (c < count) this->result[first + c * this->to.size] = static_cast<Real>(sums[c]);
    }
  }

 private:
  FEMPINN_PORTABLE void add_row(Index row, Work weight, const TransferTaps<Work>& along, Work (&sums)[width]) const {
    const std::int32_t* packs = this->from.of_row(row);
    FEMPINN_UNROLL
    for (int k = 0; k < along.most; ++k) {
      const Index pack = along.weights[k] == 0 ? VoxelPacks::absent : packs[along.sources[k] / pack_size];
      const Index source = first_component * this->from.size + pack * pack_size + along.sources[k] % pack_size;
      FEMPINN_UNROLL
      for (int c = 0; c < width; ++c) {
        if (pack >= 0 && first_component + c < this->components)
          sums[c] += weight * along.weights[k] * this->x[source + c * this->from.size];
      }
    }
  }
};

}  // namespace fempinn::detail
