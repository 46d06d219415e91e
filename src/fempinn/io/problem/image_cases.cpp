#include <fempinn/io/problem/image_cases.hpp>

#include <numeric>

#include <fempinn/case/problem/instances.hpp>
#include <fempinn/io/problem/problem_file.hpp>
#include <fempinn/io/problem/selector.hpp>

namespace fempinn::detail {

/// The [[material]] tables are read for a stand-in mesh, which has one element for each voxel value.
std::optional<VoxelMaterials> materials_by_value(const TomlValue& file, const std::filesystem::path& path,
                                                 const ImageFamily& family, const Image& image) {
  for (const TomlValue& table : file.at("material").each()) {
    const TomlValue* region = table.find("region");
    if (region && !std::ranges::all_of(region->each(), chooses_values)) return std::nullopt;
  }
  GroupedMesh stand_in;
  std::ranges::copy_if(image.values, std::back_inserter(stand_in.voxel_values),
                       [&](double value) { return !family.is_void(value); });
  const Index count = std::ssize(stand_in.voxel_values);
  stand_in.mesh = block_mesh({count, 1, 1}, {static_cast<double>(count), 1, 1});
  TomlValue materials = file;
  std::erase_if(materials.items, [](const TomlValue& item) {
    return item.key == "support" || item.key == "load" || item.key == "constraint" || item.key == "output";
  });
  const Problem problem = problem_of(materials, path, std::move(stand_in));
  const auto is_placed = [](const MaterialRule& rule) {
    return uses_position(rule.young) || uses_position(rule.poisson);
  };
  if (problem.has_laws() || problem.base.material || problem.shape || !problem.parameters.empty() ||
      file.find("family") || std::ranges::any_of(problem.materials, is_placed))
    return std::nullopt;

  const Case made = case_of(problem, {Instance::of(problem, {})});
  std::vector<double> moduli(count);
  made.young.read(0, moduli);
  std::vector<int> phases(count);
  for (int phase = 0; phase < std::ssize(problem.materials); ++phase) {
    for (const Index element : problem.materials[phase].elements) phases[element] = phase;
  }
  VoxelMaterials found{.unknown = made.unknown, .phase_count = static_cast<int>(problem.materials.size())};
  Index element = 0;
  for (const double value : image.values) {
    const bool is_void = family.is_void(value);
    found.moduli.push_back(is_void ? 0 : moduli[element]);
    found.poisson.push_back(is_void ? 0 : made.poisson[element]);
    found.phases.push_back(is_void ? -1 : phases[element++]);
  }
  return found;
}

Case case_of_images(const TomlValue& file, const std::filesystem::path& path, const ImageFamily& family,
                    std::optional<Index> only) {
  std::vector<Index> samples(only ? 1 : family.size());
  std::iota(samples.begin(), samples.end(), only.value_or(0));
  const auto images = std::make_shared<std::vector<Image>>();
  Case problem = case_of_file(file, path, family.mesh(samples, *images));
  if (samples.size() == 1) return problem;

  // Each image's values become its moduli.
  for (const Index sample : samples) {
    Image& image = (*images)[sample];
    std::optional<VoxelMaterials> materials = materials_by_value(file, path, family, image);
    if (!materials || problem.heat)
      refuse(
          "{}: as samples of one case, images need isotropic linear materials that go by the voxel's value alone, and "
          "no [family]",
          path.string());
    for (std::size_t element = 0; element < image.labels.size(); ++element) {
      const int label = image.labels[element];
      if (materials->moduli[label] == 0 || materials->poisson[label] == problem.poisson[element]) continue;
      refuse(
          "{}: the samples of one case share their Poisson's ratios, so the materials of a family of images need the "
          "same one",
          path.string());
    }
    image.values = std::move(materials->moduli);
  }
  problem.young = {std::ssize(samples), problem.mesh.element_count(), [images](Index sample, std::span<double> young) {
                     const Image& image = (*images)[sample];
                     std::ranges::transform(image.labels, young.begin(),
                                            [&](int label) { return image.values[label]; });
                   }};
  return problem;
}

}  // namespace fempinn::detail
