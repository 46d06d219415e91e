// Rows for the operations of nn. A convolution's row checks its two gradient operations as well.
#include <fempinn/check/table.hpp>
#include <fempinn/nn/convolution.hpp>
#include <fempinn/nn/loss.hpp>
#include <fempinn/nn/orthonormalize.hpp>
#include <fempinn/nn/upsample.hpp>

namespace fempinn::detail {
namespace {

enum class Biased { no, yes };

Row convolution_row(const char* name, const Shape& image, Index outputs, std::array<Index, 3> kernel = {3, 3, 3},
                    int stride = 1, Biased biased = Biased::yes) {
  std::vector<RowInput> inputs{{image}, {{outputs, kernel[0], kernel[1], kernel[2], image[4]}}};
  if (biased == Biased::yes) inputs.push_back({{outputs}});
  return {name, std::move(inputs), plain([stride](std::span<const Tensor> x) {
            return convolve(x[0], x[1], x.size() == 3 ? x[2] : Tensor(), stride);
          })};
}

/// Two layers, of which the second fuses the activation between them. With `confined`, the lattice has a hole in it.
Row layers_row(const char* name, Index channels, Index kernel, bool confined, int stride = 1) {
  const Shape image{2, 6, 3, 9, 3};
  const auto build = [=](Engine& engine, DType dtype) -> Expression {
    const Variable mask = engine.variable("support", Role::data, image.with(0, 1).with(4, 1), dtype);
    std::vector<double> values(mask.shape().size());
    for (Index k = 0; k < std::ssize(values); ++k) values[k] = k % 9 < k / 18 && k % 7 != 0 ? 1 : 0;
    mask.write(values);
    return [=](std::span<const Tensor> x) {
      const Tensor support = confined ? x[0].tape().read(mask) : Tensor();
      return convolve(silu(convolve(x[0], x[1], x[2], 1, support)), x[3], x[4], stride, support);
    };
  };
  return {
      name, {{image}, {{channels, 3, 3, 3, 3}}, {{channels}}, {{6, kernel, kernel, kernel, channels}}, {{6}}}, build};
}

Row upsample_row(const char* name, const Shape& image, std::array<Index, 3> extents) {
  return {name, {{image}}, plain([extents](std::span<const Tensor> x) { return upsample(x[0], extents); })};
}

}  // namespace

std::vector<Row> network_rows() {
  Row orthonormal{
      "orthonormalize", {{{3, 13, 13}}}, plain([](std::span<const Tensor> x) { return orthonormalize(x[0]); })};
  orthonormal.differentiable = false;
  return {
      convolution_row("convolution", {2, 8, 6, 5, 16}, 16),
      convolution_row("convolution, odd channels", {1, 5, 6, 7, 5}, 19),
      convolution_row("convolution, one channel", {3, 4, 2, 9, 1}, 1, {3, 3, 3}, 1, Biased::no),
      convolution_row("convolution, stride 2", {2, 7, 4, 5, 8}, 17, {3, 3, 3}, 2),
      convolution_row("convolution, stride 3", {1, 7, 2, 8, 3}, 4, {5, 3, 1}, 3),
      convolution_row("convolution, 1x1x1", {2, 5, 7, 9, 16}, 6, {1, 1, 1}),
      convolution_row("convolution, flat", {2, 1, 9, 7, 4}, 8),
      convolution_row("convolution, flat with stride 2", {2, 11, 2, 1, 4}, 8, {3, 3, 3}, 2, Biased::no),
      layers_row("convolution of a SiLU", 16, 3, false),
      layers_row("convolution of a SiLU, on a support", 10, 3, true),
      layers_row("convolution of a SiLU, 1x1x1 on a support", 16, 1, true),
      layers_row("convolution of a SiLU, stride 2 on a support", 5, 3, true, 2),
      upsample_row("upsample", {2, 4, 3, 5, 16}, {7, 6, 9}),
      upsample_row("upsample, uneven", {2, 1, 3, 2, 5}, {2, 3, 7}),
      orthonormal,
      {"Huber loss", {{{7, 45}, -2, 2}}, plain([](std::span<const Tensor> x) { return huber_loss(x[0], 0.7); })},
  };
}

}  // namespace fempinn::detail
