#include <fempinn/cuda/elements.hpp>
#include <fempinn/cuda/entry_points.cuh>

namespace fempinn::detail::cuda {

FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::stiffness, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::force, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::constant_force, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::moments, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::integral, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::point_force, float>);
FEMPINN_THREAD_KERNEL(EvaluateElements<ElementPass::point_gradient, float>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::stiffness, float>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::plain_force, float>);
FEMPINN_THREAD_KERNEL(EvaluateSpecialElements<ElementPass::plain_moments, float>);
FEMPINN_THREAD_KERNEL(SumAtNodes<3, float>);
FEMPINN_THREAD_KERNEL(SumAtNodes<6, float>);

}  // namespace fempinn::detail::cuda
