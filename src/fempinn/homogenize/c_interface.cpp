#include <algorithm>

#include <fempinn/api/c_status.hpp>
#include <fempinn/homogenize/cell_material.hpp>

struct fempinn_cell {
  fempinn::CellMaterial material;
};

using fempinn::detail::not_null;
using fempinn::detail::status_of;

int fempinn_cell_open(const char* path, const fempinn_options* options, fempinn_cell** cell) {
  return status_of([&] {
    not_null(cell, "the place for the handle") = nullptr;
    const fempinn_options given = fempinn::detail::checked_options(options);
    fempinn::PeriodicCell opened(&not_null(path, "the path"), {given.allow_external_files != 0});
    opened.settings().device = fempinn::detail::device_of(given);
    opened.settings().threads = given.threads;
    const fempinn::Observer observer{.warning = fempinn::detail::warning_of(given)};
    *cell = new fempinn_cell{fempinn::CellMaterial(opened, observer)};
  });
}

int fempinn_cell_copy(const fempinn_cell* cell, fempinn_cell** copy) {
  return status_of([&] {
    not_null(copy, "the place for the handle") = nullptr;
    *copy = new fempinn_cell(not_null(cell, "the handle"));
  });
}

void fempinn_cell_close(fempinn_cell* cell) { delete cell; }

int fempinn_cell_try(fempinn_cell* cell, const double* strain, double* stress, double* tangent) {
  return status_of([&] {
    fempinn::CellMaterial::Strain given;
    std::copy_n(&not_null(strain, "the strain"), 6, given.begin());
    not_null(stress, "the array for the stress");
    const fempinn::CellMaterial::Response response = not_null(cell, "the handle").material.try_strain(given);
    std::ranges::copy(response.stress, stress);
    if (tangent) std::ranges::copy(response.tangent, tangent);
  });
}

int fempinn_cell_commit(fempinn_cell* cell) {
  return status_of([&] { not_null(cell, "the handle").material.commit(); });
}
