#include <support/test.hpp>

#include <cmath>
#include <fstream>

#include <io/scratch_folder.hpp>

#include <fempinn/fempinn.h>
#include <fempinn/fempinn.hpp>

namespace fempinn::test {

TEST_CASE("a cell's tangent is the derivative of its stress, and only a commit changes its state", "[threads]") {
  const std::vector<int> labels{0, 1, 1, 1, 1, 1, 0, 1, 1, 1, 1, 0};
  PeriodicCell cell(ProblemText{.text = "[[material]]\nregion = 0\nyoung = 400\npoisson = 0.2\n"
                                        "[[material]]\nyoung = 100\npoisson = 0.3\nyield_stress = 1\nhardening = 10",
                                .images = {Image::of<int>(labels, {3, 2, 2})}});
  cell.settings().device = Device::cpu;
  CellMaterial point(cell);
  CHECK(point.try_strain({}).stress == std::array<double, 6>{});
  point.try_strain({0.02, 0, 0, 0.01, 0, 0});
  point.commit();
  const CellMaterial::Strain strain{0.03, -0.004, 0.001, 0.02, 0.005, 0};
  const CellMaterial::Response response = point.try_strain(strain);
  for (int j = 0; j < 6; ++j) {
    CellMaterial::Strain more = strain, less = strain;
    more[j] += 1e-5;
    less[j] -= 1e-5;
    const CellMaterial::Response high = point.try_strain(more), low = point.try_strain(less);
    for (int i = 0; i < 6; ++i)
      CHECK(std::abs((high.stress[i] - low.stress[i]) / 2e-5 - response.tangent[6 * i + j]) < 0.01);
  }
  CellMaterial other = point;
  CHECK(other.try_strain(strain).stress == response.stress);
  other.commit();
  CHECK(other.try_strain({}).stress != point.try_strain({}).stress);
}

TEST_CASE("a cell is a material from C") {
  const ScratchFolder folder;
  std::ofstream(folder.path / "cell.raw") << "aaaa";
  std::ofstream(folder.path / "cell.toml")
      << "[image]\nfile = 'cell.raw'\nshape = [2, 2, 1]\ntype = 'uint8'\n[[material]]\nyoung = 100\npoisson = 0";
  fempinn_cell *cell = nullptr, *copy = nullptr;
  REQUIRE(fempinn_cell_open((folder.path / "cell.toml").c_str(), nullptr, &cell) == FEMPINN_OK);
  REQUIRE(fempinn_cell_copy(cell, &copy) == FEMPINN_OK);
  fempinn_cell_close(cell);
  const std::array<double, 6> strain{0.01, 0, 0, 0.02, 0, 0};
  std::array<double, 6> stress{};
  CHECK(fempinn_cell_try(copy, strain.data(), stress.data(), nullptr) == FEMPINN_OK);
  CHECK(std::abs(stress[0] - 1) + std::abs(stress[3] - 1) < 1e-6);
  CHECK(fempinn_cell_try(copy, nullptr, stress.data(), nullptr) != FEMPINN_OK);
  CHECK(fempinn_cell_commit(copy) == FEMPINN_OK);
  fempinn_cell_close(copy);
}

}  // namespace fempinn::test
