#include <algorithm>

#include <fempinn/cpu/kernels.hpp>
#include <fempinn/cpu/voxel/sweeps.hpp>

namespace fempinn::detail::cpu {
namespace {

/// The rows that are worth a task.
Index rows_a_task(const VoxelShape& shape) { return divide_up<Index>(1024, shape.row_packs()); }

/// Scratch for each thread, or for one alone where the workspace may not hold more.
struct WorkerScratch {
  WorkerScratch(const KernelRequest& request, ThreadPool& own, std::size_t bytes, Index tasks)
      : pool(&own),
        each(round_up<std::size_t>(bytes, 64)),
        workers(tasks > 1 && each * own.size() <= request.workspace_cap ? own.size() : 1) {}

  std::size_t bytes() const { return each * workers; }

  template <class Body>
  void for_each(Index tasks, void* workspace, const Body& body) const {
    const auto run = [&](Index task, int worker) { body(task, static_cast<std::byte*>(workspace) + worker * each); };
    if (workers > 1) return pool->for_each(tasks, run);
    for (Index task = 0; task < tasks; ++task) run(task, 0);
  }

  ThreadPool* pool;
  std::size_t each;
  int workers;
};

template <template <class, class, int> class Call, class Operands>
std::unique_ptr<Kernel> each_place(const KernelRequest& request, Operands operands) {
  return make_kernel([=, is_scalar = request.inputs[0].shape[0] == 1](const Buffers& buffers) {
    const auto own = operands(buffers);
    using Real = std::remove_pointer_t<decltype(own.result)>;
    for (Index place = 0; place < own.packs.size; ++place)
      is_scalar ? Call<double, Real, 1>{own}(place) : Call<double, Real, 3>{own}(place);
  });
}

std::unique_ptr<Kernel> reference_voxel_stencil(const KernelRequest& request, ThreadPool&) {
  return with_real(request.output.dtype,
                   [&]<class Real>(Real) { return each_place<StencilCall>(request, stencil_operands<Real>(request)); });
}

std::unique_ptr<Kernel> reference_voxel_work(const KernelRequest& request, ThreadPool&) {
  return with_real(request.output.dtype,
                   [&]<class Real>(Real) { return each_place<WorkCall>(request, work_operands<Real>(request)); });
}

std::unique_ptr<Kernel> reference_voxel_transfer(const KernelRequest& request, ThreadPool&) {
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([operands = transfer_operands<Real>(request)](const Buffers& buffers) {
      for (TransferCall<double, Real> call{operands(buffers), 0}; call.first_component < call.components;
           call.first_component += call.width) {
        for (Index place = 0; place < call.to.size; ++place) call(place);
      }
    });
  });
}

std::unique_ptr<Kernel> tuned_voxel_stencil(const KernelRequest& request, ThreadPool& pool) {
  const auto form = request.attributes.as<StencilForm>();
  const VoxelShape shape = form.grid.shape();
  const auto components = static_cast<int>(request.output.shape[0]);
  const Index height = shape.nodes(1), depth = shape.nodes(2), across = divide_up(height, tile_side);
  // Tiles have no sums of their own, so their number changes no bits. Each thread gets one if it is worth its halo.
  const Index up = std::max(divide_up(depth, tile_side), std::min(divide_up<Index>(pool.size(), across), depth / 8));
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const std::size_t value_bytes = (form.terms & StencilForm::has_gradient) != 0 ? sizeof(double) : sizeof(Real);
    const WorkerScratch scratch(request, pool, value_bytes * StencilTile<Real>::scratch_size(shape, components),
                                across * up);
    const auto run = [=, operands = stencil_operands<Real>(request)](const Buffers& buffers) {
      const StencilOperands<Real> own = operands(buffers);
      scratch.for_each(across * up, buffers.workspace, [&](Index task, void* memory) {
        const Index y = task % across, z = task / across;
        sweep(StencilTile<Real>{own, components, y * height / across, (y + 1) * height / across, z * depth / up,
                                (z + 1) * depth / up, memory});
      });
      for (int k = 0; k < components * pack_size; ++k)
        own.finish(k / pack_size, own.packs.size - 1 - k % pack_size, Real{});
    };
    return make_kernel(run, scratch.bytes());
  });
}

std::unique_ptr<Kernel> tuned_voxel_work(const KernelRequest& request, ThreadPool& pool) {
  const auto components = static_cast<int>(request.inputs[0].shape[0]);
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    return make_kernel([=, &pool, operands = work_operands<Real>(request)](const Buffers& buffers) {
      const WorkOperands<Real> own = operands(buffers);
      pool.for_ranges(own.packs.shape.rows(), rows_a_task(own.packs.shape), [&](Index first, Index end) {
        sweep(WorkRows<Real>{own, components, first, end});
      });
      std::fill_n(own.result + own.packs.size - pack_size, pack_size, Real{});
    });
  });
}

template <class Real>
AxisTable<Real> axis_table(const TransferForm& form, int axis) {
  const VoxelShape from = form.from.shape(), to = form.to();
  const TransferAxis rule{form.kind, form.from.voxels[axis], form.to_voxels[axis], from.is_periodic};
  const Index lanes = axis == 0 ? pack_size : 1, size = round_up(to.nodes(axis), lanes) * rule.width();
  AxisTable<Real> table{std::vector<std::int32_t>(size), std::vector<Real>(size)};
  for (Index target = 0; target < to.nodes(axis); ++target) {
    for (int k = 0; k < rule.width(); ++k) {
      const Index source = rule.first_source(target) + k,
                  entry = (target / lanes * rule.width() + k) * lanes + target % lanes;
      table.weights[entry] = rule.weight<Real>(target, source);
      if (table.weights[entry] != 0) table.sources[entry] = static_cast<std::int32_t>(from.wrapped(source, axis));
    }
  }
  return table;
}

std::unique_ptr<Kernel> tuned_voxel_transfer(const KernelRequest& request, ThreadPool& pool) {
  const auto form = request.attributes.as<TransferForm>();
  const Index rows = form.to().rows(), grain = rows_a_task(form.to()), tasks = divide_up(rows, grain);
  return with_real(request.output.dtype, [&]<class Real>(Real) {
    const Index row_size = request.output.shape[0] * (form.from.shape().row_packs() + 2) * pack_size;
    const WorkerScratch scratch(request, pool, sizeof(Real) * row_size, tasks);
    const std::array axes{axis_table<Real>(form, 0), axis_table<Real>(form, 1), axis_table<Real>(form, 2)};
    const auto run = [=, operands = transfer_operands<Real>(request)](const Buffers& buffers) {
      const TransferOperands<Real> own = operands(buffers);
      scratch.for_each(tasks, buffers.workspace, [&](Index task, void* memory) {
        sweep(TransferRows<Real>{own, axes, task * grain, std::min(rows, (task + 1) * grain),
                                 static_cast<Real*>(memory)});
      });
      for (int k = 0; k < own.components * pack_size; ++k) {
        const Index place = (k / pack_size + 1) * own.to.size - 1 - k % pack_size;
        own.result[place] = own.addend ? own.addend[place] : 0;
      }
    };
    return make_kernel(run, scratch.bytes());
  });
}

}  // namespace

std::vector<KernelEntry> voxel_kernels() {
  return {{&voxel_stencil_operation, tuned_voxel_stencil, reference_voxel_stencil},
          {&voxel_work_operation, tuned_voxel_work, reference_voxel_work},
          {&voxel_transfer_operation, tuned_voxel_transfer, reference_voxel_transfer}};
}

}  // namespace fempinn::detail::cpu
