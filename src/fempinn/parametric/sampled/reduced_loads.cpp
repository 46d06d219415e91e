#include <fempinn/parametric/sampled/reduced_loads.hpp>

namespace fempinn::detail {

bool Interpolation::evaluate(PointScope& scope) {
  const bool has_meaning = gauges_->read(scope, readings_);
  values_.noalias() = map_ * readings_;
  return has_meaning;
}

ReducedLoads::ReducedLoads(const Domain& domain, const SampledBasis& basis)
    : terms_(load_terms(domain)), prescribed_(basis.prescribed, support_gauges(domain, basis.prescribed.sites)) {
  for (std::size_t k = 0; k < terms_.size(); ++k) {
    loads_.emplace_back(basis.loads[k], load_gauges(domain, terms_[k].rule, basis.loads[k].sites));
  }
}

bool ReducedLoads::evaluate(PointScope& scope, Eigen::Ref<DenseVector> coordinates, Eigen::Ref<DenseVector> forces) {
  coordinates.setZero();
  forces.setZero();
  if (!prescribed_.evaluate(scope)) return false;
  coordinates.head(prescribed_.values().size()) = prescribed_.values();
  double divisor = 1;
  for (Index k = std::ssize(terms_) - 1; k >= 0; --k) {
    if (!loads_[k].evaluate(scope)) return false;
    if (!terms_[k].is_divisor) forces += loads_[k].values() / divisor;
    divisor = terms_[k].is_divisor ? loads_[k].values()[0] : 1;
  }
  return true;
}

}  // namespace fempinn::detail
