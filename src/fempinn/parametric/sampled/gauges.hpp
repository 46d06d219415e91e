// A gauge reads one number of the finite-element equations at one site, and needs only the element that the site is in.
// The numbers at all sites make up the equations, and vary together, so a few of them tell the rest.
#pragma once

#include <memory>

#include <fempinn/parametric/dense.hpp>
#include <fempinn/parametric/sampled/submesh.hpp>

namespace fempinn::detail {

class Gauges {
 public:
  virtual ~Gauges() = default;
  /// Fills in one value for each site. It returns false at a point that has no meaning, and allocates only once.
  virtual bool read(PointScope& scope, Eigen::Ref<DenseVector> values) = 0;
};

/// A stiffness gauge reads a sum of three entries of an element's matrix. Each element has this many such sites.
inline constexpr Index sites_per_element = 64;
std::vector<std::int32_t> elements_of_sites(std::span<const Index> sites);
std::unique_ptr<Gauges> stiffness_gauges(const Domain& domain, std::span<const Index> sites);

/// A load on the solved mesh, which does not divide by its area or volume. A `force` on faces or elements is the first
/// of two such loads over the total of the second.
struct LoadTerm {
  LoadRule rule;
  bool is_divisor = false;
};
std::vector<LoadTerm> load_terms(const Domain& domain);

/// The site of a load gauge is one component of the load, at one quadrature point of one of its faces or elements.
Index load_site_end(const LoadRule& rule);
std::vector<Index> load_sites(const Domain& domain, const LoadRule& rule);
/// The rule is borrowed.
std::unique_ptr<Gauges> load_gauges(const Domain& domain, const LoadRule& rule, std::span<const Index> sites);

/// A support gauge's site is 3 N s + d, for support s in Problem::supports and a dof d of the user's that it holds.
std::unique_ptr<Gauges> support_gauges(const Domain& domain, std::span<const Index> sites);

}  // namespace fempinn::detail
