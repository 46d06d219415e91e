#include <fempinn/fem/voxel/grid.hpp>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/linalg/sparse.hpp>

namespace fempinn::detail {
namespace {

/// A stiffness as the tape knows it, which is all that a derivative has.
struct RecordedStencil {
  ShapeBits grid;
  ElementKind kind;
  Tensor mu, ratio, table;

  static RecordedStencil of(const VoxelStiffness& stiffness, const Tensor& x) {
    const Index size = stiffness.grid->size();
    require_operand("voxel_stencil", x, {x.shape()[0] == 1 ? 1 : 3, size}, x.dtype());
    require_operand("voxel_stencil", stiffness.ratio, {1, stiffness.ratio.shape()[1] == 1 ? 1 : size}, x.dtype());
    return {ShapeBits(stiffness.grid->shape()), stiffness.kind, stiffness.mu, detach(stiffness.ratio),
            stiffness.grid->table(x.tape())};
  }

  struct Terms {
    Tensor b, weights, gradient;
    bool has_x = false;
  };

  Tensor apply(double factor, const Tensor& x, const Terms& terms = {{}, {}, {}, false}) const {
    require_operand("voxel_stencil", mu, x.shape().with(0, 1), x.dtype());
    if (terms.b) require_operand("voxel_stencil", terms.b, x.shape(), x.dtype());
    if (terms.weights && terms.weights.shape() != x.shape())
      require_operand("voxel_stencil", terms.weights, mu.shape(), x.dtype());
    StencilForm form{grid, std::bit_cast<std::uint64_t>(factor), kind, terms.has_x ? StencilForm::has_x : 0};
    std::array<Tensor, 7> inputs{x, mu, ratio, table};
    std::size_t count = 4;
    for (const auto& [term, tensor] :
         {std::pair(StencilForm::has_b, terms.b), std::pair(StencilForm::has_weights, terms.weights),
          std::pair(StencilForm::has_gradient, terms.gradient)}) {
      if (!tensor) continue;
      form.terms |= term;
      inputs[count++] = tensor;
    }
    return x.tape().record(voxel_stencil_operation, std::span(inputs).first(count), x.type(), Attributes(form));
  }

  Tensor work(const Tensor& u, const Tensor& v) const {
    require_operand("voxel_work", v, u.shape(), u.dtype());
    return u.tape().record(voxel_work_operation, {u, v, ratio, table}, {u.shape().with(0, 1), u.dtype()},
                           Attributes(StencilForm{grid, 0, kind, 0}));
  }
};

Tensor voxel_stencil_derivative(const Adjoint& adjoint, int input) {
  const auto form = adjoint.attributes.as<StencilForm>();
  const auto& in = adjoint.inputs;
  if (form.input_of(StencilForm::has_gradient) >= 0) refuse("voxel_stencil: a mean gradient has no derivative");
  const RecordedStencil stencil{form.grid, form.kind, in[1], in[2], in[3]};
  const int b = form.input_of(StencilForm::has_b), weights = form.input_of(StencilForm::has_weights);
  const Tensor& g = adjoint.gradient;
  if (input == weights) {
    const Tensor each = stencil.apply(form.factor(), in[0], {.b = b < 0 ? Tensor() : in[b], .weights = g});
    return in[weights].shape() == g.shape() ? each : sum(each, 0, Keep::axes);
  }
  if (!adjoint.shared) adjoint.shared = weights < 0 ? form.factor() * g : form.factor() * in[weights] * g;
  if (input == b) return adjoint.shared;
  if (input == 1) return -stencil.work(in[0], adjoint.shared);
  return stencil.apply(1, adjoint.shared, {.b = (form.terms & StencilForm::has_x) != 0 ? g : Tensor()});
}

Tensor voxel_work_derivative(const Adjoint& adjoint, int input) {
  const auto form = adjoint.attributes.as<StencilForm>();
  const auto& in = adjoint.inputs;
  return RecordedStencil{form.grid, form.kind, adjoint.gradient, in[2], in[3]}.apply(-1, in[1 - input]);
}

Tensor voxel_transfer_derivative(const Adjoint& adjoint, int input) {
  if (input == 3) return adjoint.gradient;
  const auto form = adjoint.attributes.as<TransferForm>();
  const auto& in = adjoint.inputs;
  return in[0].tape().record(voxel_transfer_operation, {adjoint.gradient, in[2], in[1]}, in[0].type(),
                             Attributes(TransferForm{ShapeBits(form.to()), form.from.voxels, transposed(form.kind)}));
}

double voxel_stencil_cost(std::span<const TensorType> inputs, const TensorType&) {
  return 100 * static_cast<double>(inputs[0].shape.size());
}

}  // namespace

const Operation voxel_stencil_operation{"voxel_stencil", voxel_stencil_derivative, voxel_stencil_cost};
const Operation voxel_work_operation{"voxel_work", voxel_work_derivative, voxel_stencil_cost};
const Operation voxel_transfer_operation{"voxel_transfer", voxel_transfer_derivative};

VoxelGrid::VoxelGrid(Engine& engine, VoxelLayout layout)
    : engine_(&engine),
      layout_(std::make_shared<const VoxelLayout>(std::move(layout))),
      table_(engine.variable("packs of nodes", Role::mesh, {std::ssize(layout_->table())}, DType::int32)) {
  engine.defer([table = table_, layout = layout_] { table.write(layout->table()); });
}

Tensor VoxelStiffness::operator()(const Tensor& x) const { return RecordedStencil::of(*this, x).apply(-1, x); }

Tensor VoxelStiffness::residual(const Tensor& b, const Tensor& x, const Tensor& weights) const {
  return RecordedStencil::of(*this, x).apply(1, x, {.b = b, .weights = weights});
}

Tensor VoxelStiffness::relax(const Tensor& b, const Tensor& x, const Tensor& weights, double factor) const {
  return RecordedStencil::of(*this, x).apply(factor, x, {.b = b, .weights = weights, .has_x = true});
}

Tensor VoxelStiffness::unbalanced(const Tensor& gradient, const Tensor& x) const {
  require_operand("voxel_stencil", gradient, {3, 3}, DType::float64);
  return RecordedStencil::of(*this, x).apply(1, x, {.gradient = gradient});
}

Tensor VoxelStiffness::work(const Tensor& u, const Tensor& v) const { return RecordedStencil::of(*this, u).work(u, v); }

Tensor transfer(Transfer kind, const VoxelGrid& from, const VoxelGrid& to, const Tensor& x, const Tensor& addend) {
  Tape& tape = x.tape();
  const TensorType output{{x.shape()[0], to.size()}, x.dtype()};
  require_operand("voxel_transfer", x, {x.shape()[0], from.size()}, x.dtype());
  if (addend) require_operand("voxel_transfer", addend, output.shape, x.dtype());
  const std::array inputs{x, from.table(tape), to.table(tape), addend};
  return tape.record(voxel_transfer_operation, std::span(inputs).first(addend ? 4 : 3), output,
                     Attributes(TransferForm{ShapeBits(from.shape()), ShapeBits(to.shape()).voxels, kind}));
}

}  // namespace fempinn::detail
