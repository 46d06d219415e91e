#include <fempinn/parametric/sampled/sampled_basis.hpp>

#include <algorithm>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/sorted_set.hpp>
#include <fempinn/parametric/sampled/gauges.hpp>
#include <fempinn/train/mapping/stages.hpp>

namespace fempinn::detail {
namespace {

Problem heat_of(const Problem& coupled) {
  Problem heat = *coupled.heat;
  heat.base.name = coupled.base.name;
  heat.base.settings = settings_for_heat(coupled.base.settings);
  std::ranges::copy_if(coupled.outputs, std::back_inserter(heat.outputs), [](const OutputRule& rule) {
    return rule.value.uses(variable::temperature, variable::invariants);
  });
  return heat;
}

}  // namespace

HeatModel::HeatModel(const Problem& coupled) : problem(heat_of(coupled)), domain(problem) {}

void SampledBasis::tangent_coefficients(std::span<const double> young, const Eigen::Ref<const DenseVector>& coordinates,
                                        Eigen::Ref<DenseVector> coefficients) const {
  const Index count = region_count(), each = motions.rows() / count;
  for (Index region = 0, at = 0; region < count; ++region) {
    double modulus = 0;
    for (Index k = 0; k < weights.size(); ++k) modulus += regions[k] == region ? weights[k] * young[k] : 0;
    std::array<double, most_motions + 1> factors{1};
    for (Index k = 0; k < each; ++k) factors[k + 1] = motions.row(region * each + k).dot(coordinates);
    for (Index i = 0; i <= each; ++i) {
      for (Index j = 0; j <= i; ++j) coefficients[at++] = modulus * factors[i] * factors[j];
    }
  }
}

void write_sampled_basis(const Hdf5Object& group, const SampledBasis& basis) {
  const StoredMatrices file(group);
  const auto write = [&](const std::string& name, const Interpolant& interpolant) {
    file.write_list(name + "_sites", interpolant.sites);
    file.write(name, interpolant.map);
  };
  file.write("modes", basis.modes);
  write("prescribed", basis.prescribed);
  for (std::size_t k = 0; k < basis.loads.size(); ++k) write(fmt::format("load_{}", k), basis.loads[k]);
  file.write("stiffness_terms", basis.stiffness_terms);
  write("stiffness", basis.stiffness);
  file.write_list("elements", basis.elements);
  file.write("weights", basis.weights);
  if (basis.start.size() > 0) file.write("start", basis.start);
  file.write_list("regions", basis.regions);
  file.write("motions", basis.motions);
  file.write("network", basis.network);
  file.write("scales", basis.scales);
  file.write("estimate", Eigen::Vector2d(basis.tail_factor, basis.least_error));
}

SampledBasis read_sampled_basis(const Hdf5Object& group, const Domain& domain) {
  const StoredMatrices file(group);
  const auto read = [&](const std::string& name, Index rows, Index site_end) {
    Interpolant interpolant{file.read_list<Index>(name + "_sites", {site_end})};
    interpolant.map = file.read(name, rows, std::ssize(interpolant.sites));
    return interpolant;
  };
  const auto require = [&](bool holds, const char* name) {
    if (!holds) refuse("{}/{} does not fit the problem", group.place(), name);
  };
  const Problem& problem = domain.problem;
  const Index modes = file.columns("modes"), elements = domain.mesh.element_count();
  SampledBasis basis{.modes = file.read("modes", 3 * domain.mesh.node_count(), modes)};
  require(modes > 0 && file.rows("prescribed") <= modes, "modes");
  basis.prescribed =
      read("prescribed", file.rows("prescribed"), std::ssize(problem.supports) * std::ssize(problem.base.mesh.nodes));
  for (const LoadTerm& term : load_terms(domain)) {
    const Index rows = term.is_divisor ? 1 : modes + std::ssize(domain.reaction_dofs);
    basis.loads.push_back(read(fmt::format("load_{}", basis.loads.size()), rows, load_site_end(term.rule)));
  }
  const Index terms = file.columns("stiffness_terms");
  basis.stiffness_terms = file.read("stiffness_terms", packed_size(modes), terms);
  basis.stiffness = read("stiffness", terms, sites_per_element * elements);
  const DenseVector estimate = file.read("estimate", 2, 1);
  basis.tail_factor = estimate[0];
  basis.least_error = estimate[1];
  if (domain.is_linear()) return basis;

  basis.elements = file.read_list<std::int32_t>("elements", {elements});
  require(!basis.elements.empty() && basis.elements == sorted_set(basis.elements), "elements");
  basis.weights = file.read("weights", std::ssize(basis.elements), 1);
  if (domain.has_host_laws) {
    basis.start = file.read("start", modes, 1);
    return basis;
  }

  basis.regions = file.read_list<std::int32_t>("regions", {std::ssize(basis.elements)});
  require(basis.regions.size() == basis.elements.size(), "regions");
  basis.motions = file.read("motions", file.rows("motions"), modes);
  require(basis.motions.rows() <= SampledBasis::most_motions * basis.region_count() &&
              terms == basis.tangent_coefficient_count(),
          "motions");
  basis.network = file.read("network", file.rows("network"), 1);
  basis.scales = file.read("scales", modes, 1);
  return basis;
}

}  // namespace fempinn::detail
