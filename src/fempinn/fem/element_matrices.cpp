#include <fempinn/fem/element_matrices.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/fem/element_law.hpp>
#include <fempinn/fem/film.hpp>
#include <fempinn/fem/isotropic.hpp>
#include <fempinn/linalg/lanes.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_kinds.hpp>

namespace fempinn::detail {
namespace {

bool has_same_matrix(const Body& body, Index element, Index other) {
  const BodyLaw law = body.law();
  if (poisson_of(law, element) != poisson_of(law, other) || body.kind(element) != body.kind(other)) return false;
  if (!law.anisotropy.empty() && tensor_of(law, element) != tensor_of(law, other)) return false;
  return is_shifted_copy(body.mesh(), element, other);
}

/// Fills `blocks` [count, count, 3, 3] from the shape functions' gradients [count, points, 4], which are times the root
/// of each point's volume. The fourth value only fills a vector.
FEMPINN_FMA_CLONES void couple_nodes(const double* gradients, int count, int points, double lambda, double mu,
                                     double shear, double* blocks) {
  for (int a = 0; a < count; ++a) {
    for (int b = 0; b <= a; ++b) {
      FourDoubles outer[3] = {};
      for (int point = 0; point < points; ++point) {
        const auto of_b = load_lanes<FourDoubles>(gradients + 4 * (b * points + point));
        FEMPINN_UNROLL
        for (int i = 0; i < 3; ++i) outer[i] += gradients[4 * (a * points + point) + i] * of_b;
      }
      const double inner = mu * (outer[0][0] + outer[1][1] + outer[2][2]);
      double *own = blocks + 9 * (a * count + b), *mirror = blocks + 9 * (b * count + a);
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) {
        const int i = k / 3, j = k % 3;
        own[k] = mirror[3 * j + i] = lambda * outer[i][j] + shear * outer[j][i] + (i == j ? inner : 0);
      }
    }
  }
}

}  // namespace

bool ElementMatrices::load(Index element) {
  if (known_ >= 0 && has_same_matrix(body_, element, known_)) return false;
  known_ = element;
  if (suits_pack(body_.mesh(), element, body_.law())) {
    if (pack_.lane_of(element) < 0) fill_pack(element);
    take(pack_, pack_.lane_of(element));
  } else {
    compute(body_.mesh(), element, body_.rule(), body_.law());
  }
  return true;
}

/// With this element, and those like it among the next few that will be asked for.
void ElementMatrices::fill_pack(Index first) {
  const BodyLaw law = body_.law();
  const Index count = wanted_.empty() ? body_.element_count() : std::ssize(wanted_);
  const Index start = wanted_.empty() ? first : std::ranges::lower_bound(wanted_, first) - wanted_.begin();
  pack_.clear();
  pack_.add(body_.mesh(), first, poisson_of(law, first));
  for (Index place = start + 1; place < std::min(start + Hex8Pack::lanes, count); ++place) {
    const Index next = wanted_.empty() ? place : wanted_[place];
    if (suits_pack(body_.mesh(), next, law) && body_.kind(next) == body_.kind(first))
      pack_.add(body_.mesh(), next, poisson_of(law, next));
  }
  pack_.find_stiffnesses({body_.kind(first), body_.rule().gauss_order});
}

bool UnitStiffness::suits_pack(const Mesh& mesh, Index element, const BodyLaw& law) const {
  return !laplacian_ && is_hex8(mesh, element) && class_of(law, element) == LawClass::isotropic;
}

void UnitStiffness::take(const Hex8Pack& pack, int lane) {
  count_ = 8;
  width_ = 3;
  blocks_.resize(9 * count_ * count_);
  pack.read_stiffness(lane, blocks_.data());
}

void ElementMatrices::load_with_films(Index element, double modulus) {
  load(element);
  if (add_films(body_.mesh(), element, body_.law().film, modulus)) known_ = -1;
}

bool UnitStiffness::add_films(const Mesh& mesh, Index element, std::span<const double> film, double modulus) {
  bool has_any = false;
  visit_film_entries(mesh, film, element, [&](int a, int b, double value) {
    blocks_[a * count_ + b] += value / modulus;
    has_any = true;
  });
  return has_any;
}

void UnitStiffness::compute(ElementStrains& strains, std::span<const UnitTensor> tangents) {
  const int size = strains.unknowns(), stride = strains.stride(), width = width_ = strains.width();
  double* lower = strains.stiffness(tangents);
  condense(lower, stride, size, size + strains.modes());
  count_ = size / width;
  blocks_.resize(size * size);
  for (int i = 0; i < size; ++i) {
    for (int j = 0; j < i; ++j) lower[j * stride + i] = lower[i * stride + j];
  }
  for (int i = 0; i < size; ++i) {
    const double* source = lower + i * stride;
    if (width == 1) std::copy_n(source, size, &blocks_[i * size]);
    for (int b = 0; width == 3 && b < count_; ++b)
      std::memcpy(&blocks_[9 * (i / 3 * count_ + b) + 3 * (i % 3)], source + 3 * b, 3 * sizeof(double));
  }
}

void UnitStiffness::compute(const Mesh& mesh, Index element, const ElementRule& rule, const BodyLaw& law) {
  if (!laplacian_ && class_of(law, element) != LawClass::isotropic) {
    strains_.compute(mesh, element, kind_under(law, mesh, rule, element), law.unknown == Unknown::scalar);
    return compute(strains_, std::array<UnitTensor, 1>{tensor_of(law, element)});
  }
  const double poisson = poisson_of(law, element);
  if (suits_pack(mesh, element, law)) {
    Hex8Pack pack;
    pack.add(mesh, element, poisson);
    pack.find_stiffnesses({element_kind_of(mesh, rule, element), rule.gauss_order});
    return take(pack, 0);
  }
  count_ = static_cast<int>(mesh.nodes_of(element).size());
  width_ = 3;
  blocks_.resize(9 * mesh.width * mesh.width);
  if (!is_hex8(mesh, element)) return integrate(mesh, element, rule, poisson);
  const ElementMatrix matrix = element_laplacian(mesh, element, rule.gauss_order);
  for (int row = 0; row < 24; ++row) {
    for (int b = 0; b < 8; ++b)
      std::copy_n(&matrix[24 * row + 3 * b], 3, &blocks_[72 * (row / 3) + 9 * b + 3 * (row % 3)]);
  }
}

void UnitStiffness::integrate(const Mesh& mesh, Index element, const ElementRule& rule, double poisson) {
  const ElementNodes nodes(mesh, element);
  const std::span<const CellPoint> points =
      nodes.cell().points(element_kind_of(mesh, rule, element) == ElementKind::reduced);
  gradients_.resize(4 * points.size() * count_);
  for (std::size_t g = 0; g < points.size(); ++g) {
    const Frame<double> frame = nodes.frame_at(points[g]);
    const Triad<double> axes = std::sqrt(points[g].weight / frame.jacobian) * frame.normals;
    for (int a = 0; a < count_; ++a) {
      const Point& slope = points[g].slopes[a];
      const Point gradient = slope[0] * axes[0] + slope[1] * axes[1] + slope[2] * axes[2];
      std::copy_n(gradient.values, 3, &gradients_[4 * (a * points.size() + g)]);
    }
  }
  const auto [lambda, mu] = laplacian_ ? Isotropic<double>{0, 1} : unit_material(poisson);
  couple_nodes(gradients_.data(), count_, static_cast<int>(points.size()), lambda, mu, laplacian_ ? 0 : mu,
               blocks_.data());
}

}  // namespace fempinn::detail
