#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/tabulated_cells.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::stiffness, double>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::force, double>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::strain, double>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_stiffness, double>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_force, double>);
FEMPINN_THREAD_KERNEL(EvaluateCells<CellPass::general_strain, double>);
FEMPINN_THREAD_KERNEL(SumCellsAtNodes<3, double>);
FEMPINN_THREAD_KERNEL(SumCellsAtNodes<6, double>);

}  // namespace fempinn::detail::cuda
