#include <fempinn/io/problem/family.hpp>

#include <algorithm>
#include <memory>

#include <fempinn/case/random_field.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

namespace fempinn::detail {
namespace {

constexpr std::uint64_t family_stiffness_stream = 0, family_load_stream = 1;

SampleField varying_stiffness(const Case& problem, Index samples, double contrast, std::uint64_t seed) {
  const double length = bounds(problem.mesh).extent();
  return {samples, problem.young.size(),
          [=, nominal = problem.young, centres = std::make_shared<const std::vector<double>>(centroids(problem.mesh))](
              Index sample, std::span<double> young) {
            nominal.read(0, young);
            Random random = sample_random(seed, sample, family_stiffness_stream);
            vary_stiffness(random, *centres, length, contrast, young);
          }};
}

/// Each load has its own factor in a sample, whichever field it belongs to.
void vary_loads(std::vector<SparseLoad> loads, Index samples, double variation, std::uint64_t seed, Case& problem) {
  const auto nominal = std::make_shared<const std::vector<SparseLoad>>(std::move(loads));
  const auto vary = [&](SampleField Case::*field, Index size) {
    problem.*field = {samples, size, [=](Index sample, std::span<double> values) {
                        std::fill(values.begin(), values.end(), 0.0);
                        Random random = sample_random(seed, sample, family_load_stream);
                        for (const SparseLoad& load : *nominal) {
                          const double factor = random.uniform(1 - variation, 1 + variation);
                          if (load.field != field) continue;
                          for (const auto& [position, value] : load.values) values[position] += factor * value;
                        }
                      }};
  };
  vary(&Case::forces, problem.forces ? problem.forces.size() : 3 * problem.mesh.node_count());
  if (problem.pressure) vary(&Case::pressure, problem.pressure.size());
}

double family_value(const TomlValue& family, std::string_view key, double least) {
  const TomlValue* given = family.find(key);
  if (!given) return least;
  if (given->real() < least) refuse_at(given->place, "'{}' must be at least {}, but is {}", key, least, given->real());
  return given->real();
}

}  // namespace

void make_family(const TomlValue& family, std::vector<SparseLoad> loads, Case& problem) {
  family.allow_keys({"samples", "stiffness_contrast", "load_variation", "seed"});
  const Index samples = family.at("samples").integer();
  if (samples < 1 || samples > limits::samples) {
    refuse_at(family.at("samples").place, "'samples' must be from 1 to {}, but is {}", limits::samples, samples);
  }
  check_sample_count(samples, 3 * problem.mesh.node_count(), family.at("samples").place.text() + ": the family");
  const double contrast = family_value(family, "stiffness_contrast", 1);
  const double variation = family_value(family, "load_variation", 0);
  const TomlValue* own_seed = family.find("seed");
  const std::uint64_t seed = own_seed ? static_cast<std::uint64_t>(own_seed->integer()) : problem.settings.seed;

  const bool stiffness_varies = contrast > 1, loads_vary = variation > 0 && !loads.empty();
  if (stiffness_varies && !problem.young) refuse_at(family.place, "'stiffness_contrast' needs a [[material]]");
  if (stiffness_varies) problem.young = varying_stiffness(problem, samples, contrast, seed);
  if (loads_vary || !stiffness_varies) vary_loads(std::move(loads), samples, variation, seed, problem);
  problem.notes.push_back(
      stiffness_varies || loads_vary
          ? fmt::format("the family has {} samples, with a stiffness contrast of {} and loads within 1 +- {} (seed {})",
                        samples, contrast, variation, seed)
          : fmt::format("the family's {} samples are all the same: nothing in it varies", samples));
  if (problem.heat || problem.temperature)
    problem.notes.emplace_back("the temperatures, given or solved, are the same in all samples");
}

}  // namespace fempinn::detail
