#include <fempinn/solve/results/survey.hpp>

#include <algorithm>
#include <cmath>

#include <fempinn/case/result_fields.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/element_measures.hpp>
#include <fempinn/mesh/topology.hpp>
#include <fempinn/solve/results/reactions.hpp>

namespace fempinn::detail {
namespace {

/// A peak stands alone if three quarters of the vertices that share an element with it are under this share of it.
/// Point loads at the corners of blocks leave them at 0.1 to 0.54 in bricks and tetrahedra, and the corners of a
/// clamped end at 0.67 or more.
constexpr double lone_peak_share = 0.55;

bool exceeds(const std::optional<Finding>& found, const std::optional<Finding>& record) {
  if (!found || !record) return found.has_value();
  return found->value > record->value || (found->value == record->value && found->sample < record->sample);
}

std::vector<Index> elements_at(const Mesh& mesh, Index node) {
  std::vector<Index> elements;
  for (Index corner = 0; corner < std::ssize(mesh.elements); ++corner) {
    if (mesh.elements[corner] == node) elements.push_back(corner / mesh.width);
  }
  return elements;
}

/// A node itself or, if it lies on an edge, the more stressed end of that.
Index nearest_vertex(const Mesh& mesh, Index node, std::span<const double> von_mises) {
  const Index corner = std::ranges::find(mesh.elements, node) - mesh.elements.begin(), element = corner / mesh.width;
  if (element == mesh.element_count()) return node;
  const auto nodes = mesh.nodes_of(element);
  const auto [a, b] = cell_of(mesh, element).ends_of(static_cast<int>(corner % mesh.width));
  return von_mises[nodes[a]] >= von_mises[nodes[b]] ? nodes[a] : nodes[b];
}

}  // namespace

std::size_t Survey::bytes(const Mesh& mesh) { return support_reactions_bytes(mesh) + mesh.node_count() / 8; }

bool is_written(const Settings& settings, Unknown unknown, const ResultField& field) {
  if (!settings.fields.empty() || unknown == Unknown::displacement) return is_wanted(settings, field.name);
  return is_of_scalar(field) || field.view == &SampleResult::modulus || field.view == &SampleResult::error_density;
}

void Survey::add_sample(const SampleResult& result) {
  SampleResult wanted = result;
  if (problem_.unknown == Unknown::scalar) {
    scalar_.take(result);
    scalar_.add_to(wanted);
  }
  if (result.step == 0) note(wanted);
  for (const ResultField& field : result_fields) {
    if (!is_written(problem_.settings, problem_.unknown, field)) wanted.*field.view = {};
  }
  if (wanted.stress.empty()) wanted.corner_sides = {};
  results_.add_sample(wanted);
}

void Survey::note(const SampleResult& result) {
  const Index sample = problem_.numbers[result.sample];
  if (!has_samples_) {
    has_samples_ = true;
    find_distorted_element(sample);
    if (!result.reaction.empty()) reactions_ = support_reactions(problem_, result);
  }
  findings_.discretization_estimate = std::max(findings_.discretization_estimate, result.discretization_estimate);
  if (is_used_.empty()) is_used_ = used_nodes(problem_.mesh);
  for (Index node = 0; node < std::ssize(result.temperature); ++node) {
    auto &least = findings_.min_temperature, &largest = findings_.max_temperature;
    const double value = result.temperature[node];
    if (is_used_[node] && (!least || value < least->value)) least = at_node(value, sample, node);
    if (is_used_[node] && (!largest || value > largest->value)) largest = at_node(value, sample, node);
  }
  if (problem_.unknown == Unknown::scalar) return;
  if (!result.von_mises.empty()) find_peak(result, sample);
  if (result.displacement.empty()) return;
  // The nodes of reference points come last, and some of their values are rotations.
  const Index end = is_used_.rend() - std::find(is_used_.rbegin(), is_used_.rend(), true);
  const auto [node, length] = longest_vector(result.displacement.first(3 * end));
  const Finding found = at_node(length, sample, node);
  if (exceeds(found, findings_.max_displacement)) findings_.max_displacement = found;
  limits_.check(result, sample, length);
}

Finding Survey::at_node(double value, Index sample, Index node) const {
  return {value, sample, problem_.mesh.node_id(node), std::to_array(position(problem_.mesh, node).values)};
}

Finding Survey::at_element(double value, Index sample, Index element) const {
  const Point centre = centroid(problem_.mesh, element);
  return {value, sample, problem_.mesh.element_id(element), std::to_array(centre.values)};
}

void Survey::find_distorted_element(Index sample) {
  if (const auto worst = worst_shaped_element(problem_.mesh))
    findings_.distorted_element = at_element(worst->value, sample, worst->place);
}

void Survey::find_peak(const SampleResult& result, Index sample) {
  const std::span von_mises = result.von_mises;
  const Index node = std::max_element(von_mises.begin(), von_mises.end()) - von_mises.begin();
  const Finding found = at_node(von_mises[node], sample, node);
  if (!exceeds(found, findings_.max_von_mises)) return;
  findings_.max_von_mises = found;
  findings_.lone_peak = lone_peak(result, sample, node);
}

std::optional<Finding> Survey::lone_peak(const SampleResult& result, Index sample, Index peak) const {
  const Mesh& mesh = problem_.mesh;
  const std::span von_mises = result.von_mises;
  const Index summit = nearest_vertex(mesh, peak, von_mises);
  std::vector<Index> elements = elements_at(mesh, summit);
  if (!result.modulus.empty()) {  // A softer material beside the peak is less stressed as a matter of course.
    double stiffest = 0;
    for (const Index element : elements) stiffest = std::max(stiffest, result.modulus[element]);
    std::erase_if(elements, [&](Index element) { return result.modulus[element] < stiffest / 2; });
  }
  std::vector<double> around;
  for (const Index element : elements) {
    for (const Index node : vertices_of(mesh, element)) {
      if (node != summit) around.push_back(von_mises[node]);
    }
  }
  if (around.empty() || !std::isfinite(von_mises[peak])) return {};
  const auto quartile = around.begin() + 3 * std::ssize(around) / 4;
  std::nth_element(around.begin(), quartile, around.end());
  if (!(*quartile < lone_peak_share * von_mises[peak])) return {};
  const auto is_worse = [&](Index a, Index b) { return scaled_jacobian(mesh, a) < scaled_jacobian(mesh, b); };
  return at_element(*quartile / von_mises[peak], sample, *std::min_element(elements.begin(), elements.end(), is_worse));
}

void merge(Findings& total, const Findings& more) {
  total.discretization_estimate = std::max(total.discretization_estimate, more.discretization_estimate);
  if (!total.distorted_element) total.distorted_element = more.distorted_element;
  if (exceeds(more.max_displacement, total.max_displacement)) total.max_displacement = more.max_displacement;
  if (exceeds(more.max_temperature, total.max_temperature)) total.max_temperature = more.max_temperature;
  if (more.min_temperature && (!total.min_temperature || more.min_temperature->value < total.min_temperature->value))
    total.min_temperature = more.min_temperature;
  if (!exceeds(more.max_von_mises, total.max_von_mises)) return;
  total.max_von_mises = more.max_von_mises;
  total.lone_peak = more.lone_peak;
}

}  // namespace fempinn::detail
