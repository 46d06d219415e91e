#include <cli/summary.hpp>

#include "callbacks.hpp"

namespace fempinn::python {
namespace {

/// `plane` gives each plane along z in float64, so that no whole copy is made of an array of another type.
Image image_of_planes(const Image::Counts& shape, const Image::Spacing& spacing, const nb::callable& plane) {
  return Image::read("the image", shape, spacing, [&](Index first, std::span<double> voxels) {
    const auto given =
        nb::cast<nb::ndarray<const double, nb::c_contig, nb::device::cpu>>(plane(first / std::ssize(voxels)));
    std::copy_n(given.data(), std::min(voxels.size(), given.size()), voxels.begin());
  });
}

using CellOutcome = std::tuple<std::string, NamedArrays, std::string>;

/// The summary as JSON, the tensors of all samples, and why any has failed.
CellOutcome homogenize_cell(PeriodicCell& cell, const SettingTexts& settings,
                            const std::optional<std::filesystem::path>& output,
                            const nb::typed<nb::callable, void(std::string)>& warn) {
  for (const auto& [name, text] : settings) cell.settings().set(name, text);
  Callbacks callbacks(warn, {});
  const Homogenization report =
      callbacks.observe([&](const Observer& observer) { return cell.homogenize(output.value_or(""), observer); });
  const Index count = std::ssize(report.samples), size = report.samples[0].size,
              phases = std::ssize(report.phase_names);
  std::map<std::string, std::vector<double>> values;
  const auto add = [&](const char* name, std::span<const double> more) {
    std::ranges::copy(more, std::back_inserter(values[name]));
  };
  for (const EffectiveTensor& tensor : report.samples) {
    add("tensor", tensor.value);
    add("lower", tensor.lower);
    add("upper", tensor.upper);
    add("gap", {&tensor.gap, 1});
    for (const EffectiveTensor::Phase& phase : tensor.phases) {
      add("phase_fraction", {&phase.fraction, 1});
      add("phase_strain", phase.strain);
      add("phase_stress", phase.stress);
    }
  }
  NamedArrays arrays{{"gap", to_array(values["gap"], {count})}};
  for (const char* name : {"tensor", "lower", "upper"}) arrays[name] = to_array(values[name], {count, size, size});
  arrays["phase_fraction"] = to_array(values["phase_fraction"], {count, phases});
  for (const char* name : {"phase_strain", "phase_stress"})
    arrays[name] = to_array(values[name], {count, phases, size, size});
  const cli::Summary summary{.report = report, .output = output.value_or("").string()};
  return {cli::summary_json(summary, callbacks.notes(), callbacks.warnings()), arrays,
          report.failed_samples.empty() ? "" : report.failed_samples[0].cause};
}

}  // namespace

void bind_cells(nb::module_& module) {
  nb::class_<Image>(module, "Image").def_static("of_planes", image_of_planes, "shape"_a, "spacing"_a, "plane"_a);
  nb::class_<PeriodicCell>(module, "PeriodicCell")
      .def_static("of_file",
                  [](const std::filesystem::path& path, bool external) { return PeriodicCell(path, {external}); })
      .def_static("of_text", [](ProblemText text) { return PeriodicCell(std::move(text)); })
      .def("homogenize", homogenize_cell, "settings"_a, "output"_a.none(), "warn"_a);
}

}  // namespace fempinn::python
