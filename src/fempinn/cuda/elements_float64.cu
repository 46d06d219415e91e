#include <fempinn/cuda/elements.hpp>
#include <fempinn/cuda/entry_points.cuh>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::stiffness, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::force, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::constant_force, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::moments, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::integral, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::point_force, double>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::point_gradient, double>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::stiffness, double>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::plain_force, double>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::plain_moments, double>);
FEMPINN_THREAD_KERNEL(SumAtNodes<3, double>);
FEMPINN_THREAD_KERNEL(SumAtNodes<6, double>);

}  // namespace fempinn::detail::cuda
