#include <fempinn/cuda/chain.hpp>
#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/layout.hpp>
#include <fempinn/cuda/matmul.hpp>
#include <fempinn/cuda/sparse.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(MapChain<float>);
FEMPINN_THREAD_KERNEL(MapChain<double>);
FEMPINN_TEAM_KERNEL(ReduceChain<float>);
FEMPINN_TEAM_KERNEL(ReduceChain<double>);

FEMPINN_THREAD_KERNEL(Concatenate<float>);
FEMPINN_THREAD_KERNEL(Concatenate<double>);
FEMPINN_THREAD_KERNEL(Gather<float>);
FEMPINN_THREAD_KERNEL(Gather<double>);
FEMPINN_THREAD_KERNEL(SortRuns);
FEMPINN_THREAD_KERNEL(MergeRuns);
FEMPINN_THREAD_KERNEL(SumScattered<float>);
FEMPINN_THREAD_KERNEL(SumScattered<double>);

FEMPINN_TEAM_KERNEL(Matmul<float>);
FEMPINN_TEAM_KERNEL(Matmul<double>);
FEMPINN_TEAM_KERNEL(SparseProduct<float>);
FEMPINN_TEAM_KERNEL(SparseProduct<double>);
FEMPINN_TEAM_KERNEL(BlockProduct<float>);
FEMPINN_TEAM_KERNEL(BlockProduct<double>);

}  // namespace fempinn::detail::cuda
