#include <fempinn/parametric/sampled/gauges.hpp>

#include <algorithm>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/core/random.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/fem/element_matrices.hpp>

namespace fempinn::detail {
namespace {

/// No rule has more points than this.
constexpr Index load_points = 32;

class StiffnessGauges final : public Gauges {
 public:
  StiffnessGauges(const Domain& domain, std::span<const Index> sites)
      : domain_(domain), part_(domain, elements_of_sites(sites)) {
    for (const Index site : sites) {
      const Index element = place_in(part_.elements(), site / sites_per_element);
      const Index rows = 3 * std::ssize(part_.shaped().nodes_of(element));
      Random random(site);
      const int step = domain.problem.base.unknown == Unknown::scalar ? 3 : 1;
      const auto some_row = [&] { return static_cast<int>(random.below(rows)) / step * step; };
      entries_.push_back({element, some_row(), some_row()});
    }
  }

  bool read(PointScope& scope, Eigen::Ref<DenseVector> values) override {
    if (!part_.move_to(scope)) return false;
    for (Index k = 0; k < values.size(); ++k) {
      const auto [element, i, j] = entries_[k];
      if (k == 0 || element != entries_[k - 1].element) {
        matrix_.compute(part_.shaped(), element, domain_.rule, part_.law());
        matrix_.add_films(part_.shaped(), element, part_.law().film, part_.young()[element]);
      }
      // One entry alone may be no more than rounding, and this sum is positive.
      values[k] = part_.young()[element] * (matrix_(i, i) + matrix_(j, j) + matrix_(i, j));
    }
    return values.allFinite() && (values.array() > 0).all();
  }

 private:
  struct Entry {
    Index element;
    int row, column;
  };

  const Domain& domain_;
  Submesh part_;
  std::vector<Entry> entries_;
  UnitStiffness matrix_;
};

class LoadGauges final : public Gauges {
 public:
  LoadGauges(const Domain& domain, const LoadRule& rule, std::span<const Index> sites)
      : rule_(rule), sites_(sites.begin(), sites.end()), part_(domain, elements()) {}

  bool read(PointScope& scope, Eigen::Ref<DenseVector> values) override {
    if (!part_.move_to(scope)) return false;
    Point force{};
    for (Index k = 0; k < values.size(); ++k) {
      if (k == 0 || sites_[k] / 3 != sites_[k - 1] / 3) force = force_at(sites_[k], scope);
      values[k] = force[static_cast<int>(sites_[k] % 3)];
    }
    return values.allFinite();
  }

 private:
  std::int32_t element_of(Index site) const {
    const Index carrier = site / 3 / load_points;
    return rule_.on.faces.empty() ? rule_.on.elements[carrier] : rule_.on.faces[carrier] / element_sides;
  }

  std::vector<std::int32_t> elements() const {
    std::vector<std::int32_t> all;
    if (rule_.on.nodes.empty())
      std::ranges::transform(sites_, std::back_inserter(all), [&](Index site) { return element_of(site); });
    return all;
  }

  Point force_at(Index site, PointScope& scope) const {
    if (!rule_.on.nodes.empty()) return scope.at({}, rule_.value);
    const std::int32_t element = place_in(part_.elements(), element_of(site));
    const auto one_of = [&](const auto& points) -> const auto& {
      return points[site / 3 % load_points % points.size()];
    };
    if (rule_.on.faces.empty()) {
      const ElementNodes shaped(part_.shaped(), element), as_read(part_.as_read(), element);
      const std::span<const CellPoint> points = shaped.cell().points();
      const CellPoint& point = one_of(points);
      return shaped.frame_at(point).jacobian * scope.at(as_read.position_at(point), rule_.value);
    }
    const Face face = element_sides * element + rule_.on.faces[site / 3 / load_points] % element_sides;
    const Facet::Sample& sample = one_of(facet_of(part_.shaped(), face).samples);
    const Point normal = inward_normal(part_.shaped(), face, sample),
                load = scope.at(part_.position_on(face, sample), rule_.value);
    scope.set_position(face_centre(part_.as_read(), face));
    const double film = rule_.film ? (*rule_.film)(scope.values()) : 1;
    return rule_.kind == LoadRule::Kind::pressure ? load[0] * normal : film * norm(normal) * load;
  }

  const LoadRule& rule_;
  std::vector<Index> sites_;
  Submesh part_;
};

class SupportGauges final : public Gauges {
 public:
  SupportGauges(const Problem& problem, std::span<const Index> sites)
      : problem_(problem), sites_(sites.begin(), sites.end()) {}

  bool read(PointScope& scope, Eigen::Ref<DenseVector> values) override {
    const Index dofs = std::ssize(problem_.base.mesh.nodes);
    for (Index k = 0; k < values.size(); ++k) {
      scope.set_position(position(problem_.base.mesh, sites_[k] % dofs / 3));
      values[k] = problem_.supports[sites_[k] / dofs].displacement[sites_[k] % 3](scope.values());
    }
    return values.allFinite();
  }

 private:
  const Problem& problem_;
  std::vector<Index> sites_;
};

}  // namespace

std::vector<std::int32_t> elements_of_sites(std::span<const Index> sites) {
  std::vector<std::int32_t> elements;
  for (const Index site : sites) elements.push_back(static_cast<std::int32_t>(site / sites_per_element));
  return elements;
}

std::unique_ptr<Gauges> stiffness_gauges(const Domain& domain, std::span<const Index> sites) {
  return std::make_unique<StiffnessGauges>(domain, sites);
}

std::vector<LoadTerm> load_terms(const Domain& domain) {
  std::vector<LoadTerm> terms;
  for (const LoadRule& users : domain.problem.loads) {
    if (domain.follows(users)) continue;
    LoadRule rule{users.origin, users.kind, domain.solved_selection(users.on), users.value, users.film};
    const bool is_spread = rule.kind == LoadRule::Kind::force && rule.on.nodes.empty();
    if (is_spread) rule.kind = rule.on.faces.empty() ? LoadRule::Kind::body_force : LoadRule::Kind::traction;
    terms.push_back({rule});
    if (is_spread) terms.push_back({{rule.origin, rule.kind, rule.on, {1, 0, 0}}, true});
  }
  return terms;
}

Index load_site_end(const LoadRule& rule) {
  return rule.on.nodes.empty() ? 3 * load_points * (std::ssize(rule.on.faces) + std::ssize(rule.on.elements)) : 3;
}

std::vector<Index> load_sites(const Domain& domain, const LoadRule& rule) {
  const auto points_of = [&](Index carrier) -> Index {
    if (!rule.on.nodes.empty()) return 1;
    if (rule.on.faces.empty()) return std::ssize(cell_of(domain.mesh, rule.on.elements[carrier]).points());
    return std::ssize(facet_of(domain.mesh, rule.on.faces[carrier]).samples);
  };
  std::vector<Index> sites;
  for (Index site = 0; site < load_site_end(rule); ++site) {
    const bool has_axis = rule.kind == LoadRule::Kind::pressure || !rule.value[site % 3].is_zero();
    if (has_axis && site / 3 % load_points < points_of(site / 3 / load_points)) sites.push_back(site);
  }
  return sites;
}

std::unique_ptr<Gauges> load_gauges(const Domain& domain, const LoadRule& rule, std::span<const Index> sites) {
  return std::make_unique<LoadGauges>(domain, rule, sites);
}

std::unique_ptr<Gauges> support_gauges(const Domain& domain, std::span<const Index> sites) {
  return std::make_unique<SupportGauges>(domain.problem, sites);
}

}  // namespace fempinn::detail
