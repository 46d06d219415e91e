#include <fempinn/linalg/chebyshev.hpp>

#include <fempinn/autodiff/autodiff.hpp>

namespace fempinn::detail {

Tensor sample_dot(const Tensor& a, const Tensor& b) { return sum(a * b, {1, 2}, Keep::axes); }

Tensor with_zero_axes(const Tensor& scalar) {
  return concatenate({scalar, scalar.tape().constant(0, scalar.dtype(), scalar.shape().with(2, 2))}, 2);
}

Tensor chebyshev(LinearMap a, LinearMap m, const Tensor& b, int degree, double lowest) {
  const double centre = (1 + lowest) / 2;
  const double radius = (1 - lowest) / 2;
  double rho = radius / centre;
  Tensor residual = b;
  Tensor step = m(residual) * (1 / centre);
  Tensor x = step;
  for (int k = 1; k < degree; ++k) {
    const double next = 1 / (2 * centre / radius - rho);
    residual = residual - a(step);
    step = next * rho * step + 2 * next / radius * m(residual);
    x = x + step;
    rho = next;
  }
  return x;
}

Tensor lanczos(LinearMap a, LinearMap m, const Tensor& start) {
  std::vector<Tensor> entries;
  Tensor residual = start;
  Tensor previous = start.tape().constant(0, start.dtype());
  for (int step = 0; step < lanczos_steps; ++step) {
    const Tensor z = m(residual);
    const Tensor norm_squared = maximum(sample_dot(residual, z), 0);
    // On a tiny grid the vectors run out, and all later entries are zero.
    const Tensor scale = where(less(1e-6, norm_squared), 1 / sqrt(norm_squared), 0);
    const Tensor image = a(z) * scale;
    const Tensor diagonal = sample_dot(image, z) * scale;
    const Tensor current = residual * scale;
    residual = image - diagonal * current - sqrt(norm_squared) * previous;
    previous = current;
    entries.push_back(concatenate({diagonal, norm_squared}, 2));
  }
  return reshape(concatenate(entries, 1), {lanczos_steps, 2});
}

double largest_eigenvalue(std::span<const double> tridiagonal) {
  const auto is_above_all = [&](double shift) {
    double pivot = shift - tridiagonal[0];
    for (std::size_t k = 2; k < tridiagonal.size() && pivot > 0; k += 2) {
      pivot = shift - tridiagonal[k] - tridiagonal[k + 1] / pivot;
    }
    return pivot > 0;
  };
  // With M the inverse of A's block diagonal, it is at least 1 and at most the number of blocks in a row.
  double low = 1;
  double high = 1024;
  for (int halving = 0; halving < 30; ++halving) {
    const double middle = (low + high) / 2;
    (is_above_all(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace fempinn::detail
