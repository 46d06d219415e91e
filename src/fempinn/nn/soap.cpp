// SOAP (Vyas and others, 2024): Adam in the eigenbases of the gradient's covariances.
#include <algorithm>
#include <array>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/nn/orthonormalize.hpp>
#include <fempinn/nn/state_archive.hpp>

namespace fempinn {
namespace {

/// One axis of a stack of G weights. An axis that is too long to rotate has no matrices.
struct SoapAxis {
  Index extent;
  Variable covariance;  ///< [G, extent, extent]
  Variable basis;       ///< [G, extent, extent], a vector in each row.
};

/// Weights of one shape, updated as one array [G, values] so that each kernel serves them all.
struct SoapStack {
  std::vector<std::size_t> members;
  std::vector<SoapAxis> axes;
  Variable mean, square;  ///< [G, values], in the bases.
};

/// x [G, ...] as [G, extent, rest].
Tensor led_by(const SoapAxis& axis, const Tensor& x) { return reshape(x, {x.shape()[0], axis.extent, -1}); }

/// Multiplies the leading axis by `matrix`, and moves it to the end. Once for each axis in turn rotates them all, with
/// no transposition in memory.
Tensor cycle(const SoapAxis& axis, const Tensor& x, const Tensor& matrix) {
  return matrix ? matmul(led_by(axis, x), matrix, Transposed::both) : transpose(led_by(axis, x));
}

/// The inverse of `cycle`, for an orthogonal matrix.
Tensor cycle_back(const SoapAxis& axis, const Tensor& x, const Tensor& matrix) {
  const Tensor trailing = reshape(x, {x.shape()[0], -1, axis.extent});
  return matrix ? matmul(matrix, trailing, Transposed::both) : transpose(trailing);
}

/// One step of orthogonal iteration. The shift keeps the rows independent whatever the covariance's rank, and leaves
/// the basis as it is where the covariance is zero or only rounding error. With a far smaller shift, rounding turns
/// the basis there, and runs that differ only in the order of their sums soon part.
Tensor refreshed_basis(const Tensor& basis, const Tensor& covariance) {
  const Tensor largest = max(covariance, {1, 2}, Keep::axes);
  const Tensor product = matmul(basis, covariance / maximum(largest, 1e-37));
  return detail::orthonormalize(product + 1e-2 * basis);
}

void write_identities(const Variable& matrices) {
  const Shape shape = matrices.shape();
  std::vector<double> identity(shape.inner(0));
  for (Index k = 0; k < shape[1]; ++k) identity[k * (shape[1] + 1)] = 1;
  for (Index matrix = 0; matrix < shape[0]; ++matrix) {
    matrices.write(std::span<const double>(identity), matrix * shape.inner(0));
  }
}

class Soap final : public Optimizer {
 public:
  Soap(Engine& engine, std::span<const Variable> weights, const SoapOptions& options)
      : Optimizer(engine, weights), options_(options), bias_(add_state("soap.bias", {})) {
    if (options.refresh < 1) detail::refuse("SOAP's refresh must be at least 1 step, not {}", options.refresh);
    for (std::size_t k = 0; k < weights.size(); ++k) {
      const auto takes = [&](const SoapStack& stack) {
        return weights[stack.members[0]].shape() == weights[k].shape() && stack.members.size() < detail::max_inputs;
      };
      const auto found = std::find_if(stacks_.begin(), stacks_.end(), takes);
      (found == stacks_.end() ? stacks_.emplace_back() : *found).members.push_back(k);
    }
    for (SoapStack& stack : stacks_) add_stack_state(engine, stack);
  }

  int variant_count() const override { return 2; }

  /// The bases start far from the eigenvectors, so the first steps all refresh them.
  int variant_of(Index step) const override {
    return step < options_.refresh || step % options_.refresh == 0 ? refreshing : 0;
  }

  /// The state is stored weight by weight, so that it does not matter which weights share a stack.
  void archive(detail::StateArchive& archive) const override {
    archive.whole("optimizer/" + bias_.name(), bias_);
    for (const SoapStack& stack : stacks_) {
      for (Index k = 0; k < std::ssize(stack.members); ++k) {
        const auto member = [&](const std::string& suffix, const Variable& stacked) {
          if (!stacked) return;
          const Index size = stacked.shape().inner(0);
          archive.part("optimizer/" + weights()[stack.members[k]].name() + suffix, stacked, {k * size, size});
        };
        member(".mean", stack.mean);
        member(".square", stack.square);
        for (std::size_t axis = 0; axis < stack.axes.size(); ++axis) {
          member(".covariance" + std::to_string(axis + 1), stack.axes[axis].covariance);
          member(".basis" + std::to_string(axis + 1), stack.axes[axis].basis);
        }
      }
    }
  }

 private:
  static constexpr int refreshing = 1;

  void add_stack_state(Engine& engine, SoapStack& stack) {
    const Variable& first = weights()[stack.members[0]];
    const Shape shape = first.shape();
    const auto count = static_cast<Index>(stack.members.size());
    stack.mean = add_state(first.name() + ".mean", {count, shape.size()});
    stack.square = add_state(first.name() + ".square", {count, shape.size()});

    const Index leading = shape.rank() > 0 ? shape[0] : 1, trailing = shape.rank() > 1 ? shape[-1] : 1;
    for (const Index extent : {leading, shape.size() / (leading * trailing), trailing}) {
      if (extent == 1) continue;
      SoapAxis& axis = stack.axes.emplace_back(SoapAxis{extent});
      if (extent > options_.longest_axis) continue;
      const std::string number = std::to_string(stack.axes.size());
      axis.covariance = add_state(first.name() + ".covariance" + number, {count, extent, extent});
      axis.basis = add_state(first.name() + ".basis" + number, {count, extent, extent});
      engine.defer([basis = axis.basis] { write_identities(basis); }, extent * extent * sizeof(double));
    }
  }

  void record(std::span<const Tensor> gradients, const Tensor& rate, int variant) const override {
    Tape& tape = rate.tape();
    const Tensor bias = blend(bias_, tape.constant(1, rate.dtype()), options_.decay);
    for (const SoapStack& stack : stacks_) {
      if (variant == refreshing) refresh(tape, stack);
      const auto count = static_cast<Index>(stack.members.size());
      std::array<Tensor, detail::max_inputs> rows;
      for (Index k = 0; k < count; ++k) rows[k] = reshape(gradients[stack.members[k]], {1, -1});
      const Tensor change = direction(stack, concatenate(std::span<const Tensor>(rows).first(count), 0), bias);
      for (Index k = 0; k < count; ++k) {
        const Variable& weight = weights()[stack.members[k]];
        tape.assign(weight, tape.read(weight) - rate * reshape(slice(change, 0, k, k + 1), weight.shape()));
      }
    }
  }

  /// Takes in a gradient, and gives the step for a rate of one.
  Tensor direction(const SoapStack& stack, Tensor gradient, const Tensor& bias) const {
    Tape& tape = bias.tape();
    const auto basis_of = [&](const SoapAxis& axis) { return axis.basis ? tape.read(axis.basis) : Tensor(); };
    for (const SoapAxis& axis : stack.axes) {
      // The covariance along one axis does not change when the others are rotated.
      const Tensor rows = led_by(axis, gradient);
      if (axis.covariance) blend(axis.covariance, matmul(rows, rows, Transposed::right), options_.decay);
      gradient = cycle(axis, rows, basis_of(axis));
    }
    gradient = reshape(gradient, stack.mean.shape());
    const Tensor first = blend(stack.mean, gradient, options_.decay) / bias;
    const Tensor second = blend(stack.square, square(gradient), options_.decay);
    // The floor and the clamp bound the step along directions that the gradient has hardly visited.
    const Tensor floor = 1e-3 * sqrt(mean(second, 1, Keep::axes) / bias) + 1e-12;
    Tensor step = clamp(first / (sqrt(second / bias) + floor), -3, 3);
    for (auto axis = stack.axes.rbegin(); axis != stack.axes.rend(); ++axis) {
      step = cycle_back(*axis, step, basis_of(*axis));
    }
    return reshape(step, stack.mean.shape());
  }

  /// Turns the bases, and the moments with them: the mean as a vector, and the square as the variances of independent
  /// values, which follows any exchange of two basis vectors exactly.
  static void refresh(Tape& tape, const SoapStack& stack) {
    Tensor first = tape.read(stack.mean), second = tape.read(stack.square);
    for (const SoapAxis& axis : stack.axes) {
      Tensor turn;
      if (axis.basis) {
        const Tensor before = tape.read(axis.basis);
        const Tensor after = refreshed_basis(before, tape.read(axis.covariance));
        tape.assign(axis.basis, after);
        turn = matmul(after, before, Transposed::right);
      }
      first = cycle(axis, first, turn);
      second = cycle(axis, second, turn ? square(turn) : turn);
    }
    tape.assign(stack.mean, reshape(first, stack.mean.shape()));
    tape.assign(stack.square, reshape(second, stack.square.shape()));
  }

  SoapOptions options_;
  Variable bias_;
  std::vector<SoapStack> stacks_;
};

}  // namespace

std::unique_ptr<Optimizer> make_soap(Engine& engine, std::span<const Variable> weights, const SoapOptions& options) {
  return std::make_unique<Soap>(engine, weights, options);
}

}  // namespace fempinn
