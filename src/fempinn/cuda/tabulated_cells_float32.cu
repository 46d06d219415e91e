#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/tabulated_cells.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::stiffness, float>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::force, float>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::strain, float>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_stiffness, float>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_force, float>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_strain, float>);
FEMPINN_THREAD_KERNEL(SumCellsAtNodes<3, float>);
FEMPINN_THREAD_KERNEL(SumCellsAtNodes<6, float>);

}  // namespace fempinn::detail::cuda
