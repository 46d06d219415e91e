#include <fempinn/homogenize/cell_file.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/recovery/nodal_stress.hpp>
#include <fempinn/io/vtu/image_export.hpp>

namespace fempinn::detail {

CellFile::CellFile(const std::filesystem::path& path, const Settings& settings)
    : staged_(path), root_(Hdf5Object::create(staged_.path(), path.string())), fields_(settings.fields) {
  root_.set_compression(settings.compress);
  root_.set_attribute("format_version", &second_format_version);
}

void CellFile::begin_fields(Index sample, const VoxelCell& cell) {
  const bool is_scalar = cell.materials.unknown == Unknown::scalar;
  const auto known = is_scalar
                         ? std::vector<std::string>{"temperature", "heat_flux", "modulus"}
                         : std::vector<std::string>{"displacement", "stress", "element_stress", "von_mises", "modulus"};
  for (const std::string& field : fields_) {
    if (std::ranges::count(known, field) == 0)
      refuse("this cell has no field {}; it has {}", field, fmt::join(known, ", "));
  }
  sample_ = root_.add_group(fmt::format("fields/{}", sample));
  sample_.add_dataset("spacing", {3}, cell.image.spacing.data());
  shape_ = cell.image.shape;
  series_.clear();
}

void CellFile::append(const std::string& path, Index components, std::span<const double> values) {
  if (!series_.contains(path)) {
    const Shape row = components == 1 ? Shape{shape_[1], shape_[0]} : Shape{shape_[1], shape_[0], components};
    series_.emplace(path, sample_.add_series(path, row, Hdf5Values::Type::float64));
  }
  series_.at(path).append(1, values.data());
}

void CellFile::add_plane(const VoxelPlane& plane) {
  const bool is_scalar = plane.fluctuation.size() == plane.modulus.size();
  for (const std::string& field : fields_) {
    const std::string path = fmt::format("{}/{}", cell_load_name(plane.load, is_scalar), field);
    std::vector<double> values;
    if (field == "modulus") {
      append(path, 1, plane.modulus);
    } else if (field == "displacement" || field == "temperature") {
      append(path, is_scalar ? 1 : 3, plane.fluctuation);
    } else if (field == "heat_flux") {
      std::ranges::transform(plane.stress, std::back_inserter(values), std::negate());
      append(path, 3, values);
    } else if (field == "von_mises") {
      for (auto stress = plane.stress.begin(); stress != plane.stress.end(); stress += 6) {
        values.push_back(std::sqrt(
            squared_von_mises(Voigt<double>{stress[0], stress[1], stress[2], stress[3], stress[4], stress[5]})));
      }
      append(path, 1, values);
    } else {
      append(path, 6, plane.stress);
    }
  }
}

void CellFile::commit(const Homogenization& report, const Observer& observer) {
  const Index count = std::ssize(report.samples), size = report.samples[0].size,
              phases = std::ssize(report.phase_names);
  const auto add = [&](const std::string& name, const Shape& shape, const auto& values_of) {
    std::vector<double> all;
    for (const EffectiveTensor& tensor : report.samples) values_of(tensor, all);
    if (!all.empty()) root_.add_dataset(name, shape, all.data());
  };
  const auto own = [](std::vector<double> EffectiveTensor::*member) {
    return [member](const EffectiveTensor& tensor, std::vector<double>& all) {
      std::ranges::copy(tensor.*member, std::back_inserter(all));
    };
  };
  const std::string name = report.unknown == Unknown::scalar ? "conductivity" : "stiffness";
  add(name, {count, size, size}, own(&EffectiveTensor::value));
  add(name + "_lower", {count, size, size}, own(&EffectiveTensor::lower));
  add(name + "_upper", {count, size, size}, own(&EffectiveTensor::upper));
  add("gap", {count}, [](const EffectiveTensor& tensor, std::vector<double>& all) { all.push_back(tensor.gap); });
  add("phases/fraction", {count, phases}, [](const EffectiveTensor& tensor, std::vector<double>& all) {
    for (const EffectiveTensor::Phase& phase : tensor.phases) all.push_back(phase.fraction);
  });
  for (const auto member : {&EffectiveTensor::Phase::strain, &EffectiveTensor::Phase::stress}) {
    add(member == &EffectiveTensor::Phase::strain ? "phases/strain" : "phases/stress", {count, phases, size, size},
        [&](const EffectiveTensor& tensor, std::vector<double>& all) {
          for (const EffectiveTensor::Phase& phase : tensor.phases)
            std::ranges::copy(phase.*member, std::back_inserter(all));
        });
  }
  std::vector<std::int64_t> samples(count);
  std::iota(samples.begin(), samples.end(), 0);
  root_.add_dataset("samples", {count}, samples.data());
  root_.flush();
  series_.clear();
  root_ = sample_ = {};
  staged_.commit(observer);
}

}  // namespace fempinn::detail
