// Cuts a product into tasks: by batch, rows and columns, and along the sum too where those give few.
#include <algorithm>

#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/cpu/tensor/factories.hpp>
#include <fempinn/cpu/tensor/product.hpp>

namespace fempinn::detail::cpu {
namespace {

constexpr Index multiplications_per_task = 1 << 18;
/// Multiples of the register tiles of every instruction set.
constexpr Index task_row_multiple = 96;
constexpr Index task_columns = 256;
constexpr Index max_split_tasks = 64;
constexpr std::size_t max_partial_sum_bytes = 1 << 20;

template <class Real>
class MatmulKernel final : public Kernel {
 public:
  MatmulKernel(const KernelRequest& request, ThreadPool& pool) : pool_(pool) {
    const auto transposed = request.attributes.as<Transposed>();
    left_transposed_ = transposes(transposed, Transposed::left);
    right_transposed_ = transposes(transposed, Transposed::right);
    const Shape& shape = request.output.shape;
    batches_ = shape.outer(-2);
    rows_ = shape[-2];
    columns_ = shape[-1];
    depth_ = request.inputs[0].shape[left_transposed_ ? -2 : -1];

    const Index row_work = std::min(columns_, task_columns) * depth_;
    task_rows_ = std::min(rows_, round_up(divide_up(multiplications_per_task, row_work), task_row_multiple));
    const Index block_work = task_rows_ * row_work;
    down_ = divide_up(rows_, task_rows_);
    across_ = divide_up(columns_, task_columns);
    blocks_per_task_ = divide_up(multiplications_per_task, block_work);

    const auto affordable =
        static_cast<Index>(std::min(request.workspace_cap, max_partial_sum_bytes) / request.output.bytes());
    constexpr Index least_part_depth = 1024;
    parts_ = std::max<Index>(1, std::min({block_work / multiplications_per_task, depth_ / least_part_depth,
                                          max_split_tasks / (batches_ * down_ * across_), affordable}));
    if (parts_ > 1) blocks_per_task_ = 1;
  }

  std::size_t workspace_bytes() const override { return parts_ > 1 ? parts_ * output_size() * sizeof(Real) : 0; }

  void run(const Buffers& buffers) const override {
    Real* results = static_cast<Real*>(parts_ > 1 ? buffers.workspace : buffers.output);
    pool_.for_ranges(parts_ * batches_ * down_ * across_, blocks_per_task_, [&](Index first, Index last) {
      for (Index block = first; block < last; ++block) multiply_block(buffers, results, block);
    });
    if (parts_ == 1) return;
    for (Index i = 0; i < output_size(); ++i) {
      double total = 0;
      for (Index part = 0; part < parts_; ++part) total += results[part * output_size() + i];
      buffers.result<Real>()[i] = static_cast<Real>(total);
    }
  }

 private:
  Index output_size() const { return batches_ * rows_ * columns_; }

  static MatrixView<Real> factor(const Real* values, Index batch, Index rows, Index columns, bool transposed) {
    values += batch * rows * columns;
    return transposed ? MatrixView<Real>{values, 1, rows} : MatrixView<Real>{values, columns, 1};
  }

  void multiply_block(const Buffers& buffers, Real* results, Index block) const {
    const Index column = block % across_ * task_columns;
    const Index row = block / across_ % down_ * task_rows_;
    const Index batch = block / across_ / down_ % batches_;
    const Index part = block / across_ / down_ / batches_;
    const Index k = part * depth_ / parts_;
    multiply(Product<Real>{
        .left = factor(buffers.input<Real>(0), batch, rows_, depth_, left_transposed_).from(row, k),
        .right = factor(buffers.input<Real>(1), batch, depth_, columns_, right_transposed_).from(k, column),
        .result = results + part * output_size() + (batch * rows_ + row) * columns_ + column,
        .result_stride = columns_,
        .rows = std::min(task_rows_, rows_ - row),
        .columns = std::min(task_columns, columns_ - column),
        .depth = (part + 1) * depth_ / parts_ - k,
    });
  }

  ThreadPool& pool_;
  bool left_transposed_, right_transposed_;
  Index batches_, rows_, columns_, depth_;
  Index task_rows_, down_, across_, blocks_per_task_;
  Index parts_;  ///< The number of parts into which the sum over the depth is cut.
};

}  // namespace

std::unique_ptr<Kernel> tuned_matmul(const KernelRequest& request, ThreadPool& pool) {
  return with_real(request.output.dtype, [&](auto real) -> std::unique_ptr<Kernel> {
    return std::make_unique<MatmulKernel<decltype(real)>>(request, pool);
  });
}

}  // namespace fempinn::detail::cpu
