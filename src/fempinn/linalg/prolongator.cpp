#include <fempinn/linalg/prolongator.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/linalg/cholesky.hpp>
#include <fempinn/linalg/lanes.hpp>

namespace fempinn::detail {
namespace {

/// c [rows, 6] += a b [inner, 6], where a is [rows, inner], or [inner, rows] if `transposed`.
/// A scalar has one mode in the place of the six.
template <int rows, int inner, bool transposed = false, class B>
FEMPINN_PORTABLE void add_product(const double* a, const B* b, double* c) {
  if constexpr (inner == 1) {
    *c += *a * *b;
    return;
  }
  FourDoubles heads[inner];
  TwoDoubles tails[inner];
  FEMPINN_UNROLL
  for (int k = 0; k < inner; ++k) {
    heads[k] = load_lanes<FourDoubles>(b + 6 * k);
    tails[k] = load_lanes<TwoDoubles>(b + 6 * k + 4);
  }
  FEMPINN_UNROLL
  for (int i = 0; i < rows; ++i) {
    auto head = load_lanes<FourDoubles>(c + 6 * i);
    auto tail = load_lanes<TwoDoubles>(c + 6 * i + 4);
    FEMPINN_UNROLL
    for (int k = 0; k < inner; ++k) {
      const double factor = a[transposed ? k * rows + i : i * inner + k];
      head += factor * heads[k];
      tail += factor * tails[k];
    }
    store_lanes(head, c + 6 * i);
    store_lanes(tail, c + 6 * i + 4);
  }
}

/// c [width, 6] += a [width, width] b [width, 6]
FEMPINN_FMA_CLONES void add_block_product(int width, const double* a, const double* b, double* c) {
  width == 1 ? add_product<1, 1>(a, b, c) : width == 3 ? add_product<3, 3>(a, b, c) : add_product<6, 6>(a, b, c);
}

/// Gram-Schmidt on the columns of `q` [rows, modes], leaving zeros for those that depend on the ones before. It adds
/// the triangular factor to `r` [modes, modes].
void orthonormalise(std::span<double> q, int modes, double* r) {
  const auto dot = [&](int a, int b) {
    double sum = 0;
    for (std::size_t row = 0; row < q.size(); row += modes) sum += q[row + a] * q[row + b];
    return sum;
  };
  for (int j = 0; j < modes; ++j) {
    const double before = std::sqrt(dot(j, j));
    // The overlaps are removed twice, since far from the origin a rotation is nearly a translation.
    for (int step = 0; step < 2 * j; ++step) {
      const double overlap = dot(step % j, j);
      r[modes * (step % j) + j] += overlap;
      for (std::size_t row = 0; row < q.size(); row += modes) q[row + j] -= overlap * q[row + step % j];
    }
    const double norm = std::sqrt(dot(j, j));
    const bool independent = norm > 1e-10 * before;
    if (independent) r[(modes + 1) * j] += norm;
    for (std::size_t row = 0; row < q.size(); row += modes) q[row + j] = independent ? q[row + j] / norm : 0;
  }
}

/// One thread's share of P^T A P, on and below the diagonal.
struct GalerkinProduct {
  const Pattern& graph;
  const Pattern& prolongator;
  const float* blocks;
  const Pattern& coarse;
  double* result;
  std::vector<std::int32_t> places;   ///< By aggregate: where it is in the row at hand of A P, or -1.
  std::vector<std::int32_t> columns;  ///< The columns of that row.
  std::vector<double> sums;           ///< Its blocks, and then zeros.

  template <int width>
  FEMPINN_PORTABLE void add_row(Index node, const double* row) {
    constexpr int modes = modes_of(width), block = width * modes;
    const std::int32_t last = prolongator[node].back();
    for (const Index other : graph[node]) {
      for (Index entry = prolongator.starts[other]; entry < prolongator.starts[other + 1]; ++entry) {
        const std::int32_t column = prolongator.columns[entry];
        if (column > last) break;
        if (places[column] < 0) open(column, block);
        add_product<width, width>(row, blocks + entry * block, &sums[places[column] * block]);
      }
      row += width * width;
    }
    for (Index entry = prolongator.starts[node]; entry < prolongator.starts[node + 1]; ++entry) {
      const std::int32_t target = prolongator.columns[entry];
      double factors[block];
      std::copy_n(blocks + entry * block, block, factors);
      for (Index k = coarse.starts[target]; k < coarse.starts[target + 1] && coarse.columns[k] <= target; ++k) {
        const std::int32_t place = places[coarse.columns[k]];
        if (place >= 0) add_product<modes, width, true>(factors, &sums[place * block], result + modes * modes * k);
      }
    }
    for (const std::int32_t column : columns) places[column] = -1;
    std::fill_n(sums.begin(), columns.size() * block, 0);
    columns.clear();
  }

  void open(std::int32_t column, int block) {
    places[column] = static_cast<std::int32_t>(columns.size());
    columns.push_back(column);
    if (sums.size() < columns.size() * block) sums.resize(columns.size() * block, 0);
  }
};

FEMPINN_FMA_CLONES void add_galerkin_row(GalerkinProduct& product, int width, Index node, const double* row) {
  width == 1   ? product.add_row<1>(node, row)
  : width == 3 ? product.add_row<3>(node, row)
               : product.add_row<6>(node, row);
}

Index entry_of(const Pattern& pattern, Index row, std::int32_t column) {
  return pattern.starts[row] +
         (std::lower_bound(pattern[row].begin(), pattern[row].end(), column) - pattern[row].begin());
}

}  // namespace

std::vector<double> rigid_body_modes(const Grid& grid, std::span<const std::uint8_t> free) {
  if (grid.width == 1) return {free.begin(), free.end()};
  std::vector<double> modes(18 * grid.nodes(), 0);
  for (Index node = 0; node < grid.nodes(); ++node) {
    for (int axis = 0; axis < 3; ++axis) {
      if (free[3 * node + axis] == 0) continue;
      double* row = &modes[18 * node + 6 * axis];
      row[axis] = 1;
      row[3 + (axis + 1) % 3] = grid.points[3 * node + (axis + 2) % 3];
      row[3 + (axis + 2) % 3] = -grid.points[3 * node + (axis + 1) % 3];
    }
  }
  return modes;
}

Prolongator::Prolongator(const Grid& grid, const Aggregation& aggregation, std::vector<double> modes, RowSource matrix,
                         ThreadPool& pool)
    : grid_(&grid),
      aggregation_(&aggregation),
      modes_(modes_of(grid.width)),
      tentative_(std::move(modes)),
      coarse_modes_(modes_ * modes_ * aggregation.count, 0),
      inverse_diagonal_(grid.nodes() * grid.width * grid.width, 0),
      blocks_(aggregation.prolongator.entries() * grid.width * modes_) {
  orthonormalise_modes(pool);
  pool.for_each(grid.chunks.rows(), [&](Index chunk, int) {
    std::vector<double> sums;
    matrix(chunk, [&](std::int32_t node, const double* row) { correct_row(node, row, sums); });
  });
}

void Prolongator::orthonormalise_modes(ThreadPool& pool) {
  Pattern owners;
  for (const std::int32_t owner : aggregation_->aggregates) {
    if (owner >= 0) owners.columns.push_back(owner);
    owners.end_row();
  }
  const Pattern members = owners.transposed(aggregation_->count);
  const Index block = grid_->width * modes_;
  pool.for_ranges(members.rows(), 64, [&](Index begin, Index end) {
    std::vector<double> stacked;
    for (Index owner = begin; owner < end; ++owner) {
      const std::span<const std::int32_t> nodes = members[owner];
      stacked.resize(nodes.size() * block);
      for (std::size_t k = 0; k < nodes.size(); ++k)
        std::copy_n(&tentative_[nodes[k] * block], block, &stacked[k * block]);
      orthonormalise(stacked, modes_, &coarse_modes_[modes_ * modes_ * owner]);
      for (std::size_t k = 0; k < nodes.size(); ++k)
        std::copy_n(&stacked[k * block], block, &tentative_[nodes[k] * block]);
    }
  });
}

/// Sets one row of inv(D), and leaves that of inv(D) A T in the blocks.
void Prolongator::correct_row(Index node, const double* row, std::vector<double>& sums) {
  const int width = grid_->width;
  const Index block = width * modes_;
  const std::span<const std::int32_t> columns = aggregation_->prolongator[node];
  double* inverse = &inverse_diagonal_[node * width * width];
  sums.assign(columns.size() * block, 0);
  bool complete = true;
  for (const Index other : grid_->graph[node]) {
    if (other == node) invert_block(width, row, inverse);
    const Index place = std::find(columns.begin(), columns.end(), aggregation_->aggregates[other]) - columns.begin();
    if (place < std::ssize(columns)) {
      add_block_product(width, row, &tentative_[other * block], &sums[place * block]);
    } else {
      complete = false;
    }
    row += width * width;
  }
  if (!complete) keep_rigid_modes(node, sums);
  for (Index place = 0; place < std::ssize(columns); ++place) {
    double scaled[36] = {};
    add_block_product(width, inverse, &sums[place * block], scaled);
    std::copy_n(scaled, block, &blocks_[(aggregation_->prolongator.starts[node] + place) * block]);
  }
}

/// A row of A T gives no force for a rigid motion, but without its far neighbours it would: project that out.
void Prolongator::keep_rigid_modes(Index node, std::vector<double>& correction) const {
  std::vector<double> modes;
  for (const Index column : aggregation_->prolongator[node]) {
    modes.insert(modes.end(), &coarse_modes_[modes_ * modes_ * column],
                 &coarse_modes_[modes_ * modes_ * column] + modes_ * modes_);
  }
  double triangle[36] = {};
  orthonormalise(modes, modes_, triangle);
  const int width = grid_->width;
  for (int i = 0; i < width; ++i) {
    const auto value = [&](std::size_t k) -> double& {
      return correction[(k / modes_ * width + i) * modes_ + k % modes_];
    };
    for (int mode = 0; mode < modes_; ++mode) {
      double overlap = 0;
      for (std::size_t k = 0; k < modes.size() / modes_; ++k) overlap += value(k) * modes[modes_ * k + mode];
      for (std::size_t k = 0; k < modes.size() / modes_; ++k) value(k) -= overlap * modes[modes_ * k + mode];
    }
  }
}

void Prolongator::smooth(double damping, ThreadPool& pool) {
  const Pattern& pattern = aggregation_->prolongator;
  const Index block = grid_->width * modes_;
  pool.for_ranges(grid_->nodes(), 1024, [&](Index begin, Index end) {
    for (Index node = begin; node < end; ++node) {
      for (Index entry = pattern.starts[node]; entry < pattern.starts[node + 1]; ++entry) {
        const double own = pattern.columns[entry] == aggregation_->aggregates[node] ? 1 : 0;
        for (Index k = 0; k < block; ++k) {
          float& value = blocks_[entry * block + k];
          value = static_cast<float>(own * tentative_[node * block + k] - damping * value);
        }
      }
    }
  });
  tentative_ = std::vector<double>();
}

std::vector<double> Prolongator::coarse_matrix(const Grid& coarse, RowSource matrix, ThreadPool& pool) const {
  std::vector<double> result(modes_ * modes_ * coarse.graph.entries(), 0);
  std::vector<GalerkinProduct> products(
      pool.size(), {grid_->graph, aggregation_->prolongator, blocks_.data(), coarse.graph, result.data(),
                    std::vector<std::int32_t>(coarse.nodes(), -1)});
  for (Index round = 0; round < aggregation_->rounds.rows(); ++round) {
    const std::span<const std::int32_t> chunks = aggregation_->rounds[round];
    pool.for_each(std::ssize(chunks), [&](Index k, int worker) {
      matrix(chunks[k],
             [&](Index node, const double* row) { add_galerkin_row(products[worker], grid_->width, node, row); });
    });
  }
  pool.for_ranges(coarse.nodes(), 256, [&](Index begin, Index end) {
    for (auto row = static_cast<std::int32_t>(begin); row < end; ++row) {
      for (Index entry = entry_of(coarse.graph, row, row) + 1; entry < coarse.graph.starts[row + 1]; ++entry) {
        const Index mirror = entry_of(coarse.graph, coarse.graph.columns[entry], row);
        for (int k = 0; k < modes_ * modes_; ++k)
          result[modes_ * modes_ * entry + k] = result[modes_ * modes_ * mirror + k % modes_ * modes_ + k / modes_];
      }
    }
  });
  return result;
}

std::size_t Prolongator::bytes(const Grid& grid, const Aggregation& aggregation, const Grid& coarse, int threads) {
  const Index width = grid.width, modes = modes_of(grid.width);
  const Index entries = aggregation.prolongator.entries();
  const Index kept =
      8 * (grid.nodes() * width * width + 2 * modes * modes * coarse.nodes()) + 4 * entries * width * modes;
  // These are held one after another: T with its lists of members, the transposed pattern, and the coarse matrix.
  const Index passing = std::max({(8 * width * modes + 20) * grid.nodes(), 8 * entries + 8 * coarse.nodes(),
                                  8 * modes * modes * coarse.graph.entries() + 4 * (threads + 1) * coarse.nodes()});
  return static_cast<std::size_t>(kept + passing);
}

}  // namespace fempinn::detail
