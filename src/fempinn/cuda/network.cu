#include <fempinn/cuda/entry_points.cuh>
#include <fempinn/cuda/network.hpp>
#include <fempinn/cuda/strips.hpp>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(AddBias<float>);
FEMPINN_THREAD_KERNEL(AddBias<double>);
FEMPINN_THREAD_KERNEL(Resample<float>);
FEMPINN_THREAD_KERNEL(Resample<double>);
FEMPINN_THREAD_KERNEL(OrthonormalizeRound<float>);
FEMPINN_THREAD_KERNEL(OrthonormalizeRound<double>);

FEMPINN_TEAM_KERNEL(ThinConvolution);
FEMPINN_TEAM_KERNEL(SmallConvolution<false>);
FEMPINN_TEAM_KERNEL(SmallConvolution<true>);
FEMPINN_TEAM_KERNEL(PointConvolution);
FEMPINN_TEAM_KERNEL(RowWeightGradient<1>);
FEMPINN_TEAM_KERNEL(RowWeightGradient<2>);
FEMPINN_TEAM_KERNEL(RowWeightGradient<4>);
FEMPINN_TEAM_KERNEL(PointWeightGradient);

}  // namespace fempinn::detail::cuda
