#include <fempinn/homogenize/cell_material.hpp>

#include <cmath>
#include <ostream>

#include <fempinn/case/prepared_case.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/homogenize/nonlinear_cell.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/io/table/table.hpp>

namespace fempinn {

CellMaterial::CellMaterial(const PeriodicCell& cell, const Observer& observer) : sources_(cell.sources()) {
  const std::unique_ptr<detail::MeshCell> mesh = cell.first_mesh();
  if (mesh && mesh->problem.unknown == Unknown::displacement &&
      (mesh->problem.material || detail::is_incremental(mesh->problem))) {
    if (mesh->problem.material) detail::leave_out_loose_voxels(*mesh, observer);
    cell_ = std::make_shared<detail::NonlinearCell>(*mesh);
    committed_ = tried_ = std::make_shared<const detail::CellState>(cell_->virgin_state());
    return;
  }
  const auto refuse_scalar = [&] { detail::refuse("{}: a cell that conducts heat takes no mean strain", cell.name()); };
  if (mesh && mesh->problem.unknown == Unknown::scalar) refuse_scalar();
  const Homogenization found = cell.homogenize({}, observer);
  if (found.unknown == Unknown::scalar) refuse_scalar();
  if (!found.failed_samples.empty()) throw Error(Failure::computation, found.failed_samples[0].cause);
  std::ranges::copy(found.samples[0].value, stiffness_.begin());
}

CellMaterial::Response CellMaterial::try_strain(const Strain& strain, const Observer& observer) {
  if (!std::ranges::all_of(strain, [](double part) { return std::isfinite(part); }))
    detail::refuse("a mean strain must be finite");
  Response response{.tangent = stiffness_};
  if (!cell_) {
    for (int k = 0; k < 36; ++k) response.stress[k / 6] += stiffness_[k] * strain[k % 6];
    return response;
  }
  const auto state = std::make_shared<detail::CellState>(*committed_);
  response = cell_->respond(strain, *state, observer);
  tried_ = state;
  return response;
}

Index CellMaterial::follow_table(const std::filesystem::path& strains, const std::filesystem::path& output,
                                 const Observer& observer) {
  std::vector<std::string> names;
  for (const char* quantity : {"e", "s"}) {
    for (const char* axes : {"xx", "yy", "zz", "xy", "yz", "xz"}) names.push_back(std::string(quantity) + axes);
  }
  for (int k = 0; k < 36; ++k) names.push_back(fmt::format("c{}{}", k / 6 + 1, k % 6 + 1));
  detail::Table table = detail::read_table(strains, std::span(names).first(6));
  for (std::size_t k = 0; k < table.values.size(); ++k) {
    if (!table.has_column[k % 6]) table.values[k] = 0;
    if (std::isnan(table.values[k]))
      detail::refuse("{}, line {}: {} is empty", strains.string(), table.lines[k / 6], names[k % 6]);
  }
  detail::check_distinct(output, sources_);
  detail::check_distinct(output, std::array{strains.string()});
  std::optional<Error> failure;
  const auto write_rows = [&](std::ostream& stream) {
    detail::write_header(stream, names);
    for (Index row = 0; row < std::ssize(table.lines); ++row) {
      Strain strain;
      std::copy_n(&table.values[6 * row], 6, strain.begin());
      std::vector<double> values(strain.begin(), strain.end());
      try {
        const auto [stress, tangent] = try_strain(strain, observer);
        values.insert(values.end(), stress.begin(), stress.end());
        values.insert(values.end(), tangent.begin(), tangent.end());
      } catch (const Error& error) {
        if (row == 0) throw;
        failure.emplace(error.failure(), fmt::format("{}, line {}: {}; the rows before it are written",
                                                     strains.string(), table.lines[row], error.what()));
        return;
      }
      commit();
      detail::write_row(stream, values);
      if (observer.sample_done) observer.sample_done(row + 1, std::ssize(table.lines));
    }
  };
  detail::write_staged(output, write_rows, observer);
  if (failure) throw Error(*failure);
  return std::ssize(table.lines);
}

}  // namespace fempinn
