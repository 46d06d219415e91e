// The one list of what a sample's results hold. Files, exports, ranks and the bindings all go by it.
#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include <fempinn/case/results.hpp>

namespace fempinn::detail {

enum class Location { node, element };

/// An array of values at the nodes or in the elements.
struct ResultField {
  const char* name;
  Location location;
  Index components;
  std::span<const double> SampleResult::*view;
  std::vector<double> OwnedSample::*owned;

  /// The shape of one sample.
  Shape shape(Index nodes, Index elements) const {
    const Index rows = location == Location::node ? nodes : elements;
    return components == 1 ? Shape{rows} : Shape{rows, components};
  }
};

/// One number for a sample.
struct ResultFigure {
  const char* name;
  std::optional<double> SampleResult::*view;
  std::optional<double> OwnedSample::*owned;
};

inline constexpr auto result_fields = std::to_array<ResultField>({
    {"displacement", Location::node, 3, &SampleResult::displacement, &OwnedSample::displacement},
    {"reaction", Location::node, 3, &SampleResult::reaction, &OwnedSample::reaction},
    {"internal_force", Location::node, 3, &SampleResult::internal_force, &OwnedSample::internal_force},
    {"stress", Location::node, 6, &SampleResult::stress, &OwnedSample::stress},
    {"von_mises", Location::node, 1, &SampleResult::von_mises, &OwnedSample::von_mises},
    {"modulus", Location::element, 1, &SampleResult::modulus, &OwnedSample::modulus},
    {"error_density", Location::element, 1, &SampleResult::error_density, &OwnedSample::error_density},
    {"element_stress", Location::element, 6, &SampleResult::element_stress, &OwnedSample::element_stress},
    {"element_energy", Location::element, 1, &SampleResult::element_energy, &OwnedSample::element_energy},
    {"plastic_strain", Location::element, 1, &SampleResult::plastic_strain, &OwnedSample::plastic_strain},
    {"temperature", Location::node, 1, &SampleResult::temperature, &OwnedSample::temperature},
    {"heat_flux", Location::node, 3, &SampleResult::heat_flux, &OwnedSample::heat_flux},
    {"heat_reaction", Location::node, 1, &SampleResult::heat_reaction, &OwnedSample::heat_reaction},
});

inline constexpr auto result_figures = std::to_array<ResultFigure>({
    {"error_bound", &SampleResult::error_bound, &OwnedSample::error_bound},
    {"error_estimate", &SampleResult::error_estimate, &OwnedSample::error_estimate},
    {"discretization_estimate", &SampleResult::discretization_estimate, &OwnedSample::discretization_estimate},
});

/// The arrays of an inverse model that are results too, where the model has them.
inline constexpr std::array inverse_results{"young", "young_uncertainty", "poisson"};

/// Whether the field belongs to a scalar unknown. Such fields are derived from the ones that a solver gives.
inline bool is_of_scalar(const ResultField& field) {
  return field.view == &SampleResult::temperature || field.view == &SampleResult::heat_flux ||
         field.view == &SampleResult::heat_reaction;
}

/// Whether the setting `fields` asks for this one.
inline bool is_wanted(const Settings& settings, std::string_view field) {
  const std::vector<std::string>& names = settings.fields;
  return names.empty() || std::find(names.begin(), names.end(), field) != names.end();
}

}  // namespace fempinn::detail
