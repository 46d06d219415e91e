#pragma once

#include <array>

#include <fempinn/homogenize/periodic_cell.hpp>

namespace fempinn {

namespace detail {
class NonlinearCell;
struct CellState;
}  // namespace detail

/// A periodic cell as the material at one point of a simulation. A copy is another point: it shares the cell, and has a
/// state of its own. For a hyperelastic cell the strain is Green's, and the stress the second Piola-Kirchhoff one.
/// Its tangent is then a central difference, which takes twelve short solves.
class CellMaterial {
 public:
  /// In the order xx, yy, zz, xy, yz, xz, with engineering shears.
  using Strain = std::array<double, 6>;
  struct Response {
    std::array<double, 6> stress;
    std::array<double, 36> tangent;  ///< Consistent with the step from the last state that was committed.
  };

  /// A linear cell is homogenised here, once.
  explicit CellMaterial(const PeriodicCell& cell, const Observer& observer = {});

  /// Takes one step from the committed state to this mean strain. It may be called again and again.
  Response try_strain(const Strain& strain, const Observer& observer = {});
  /// Makes the latest step that succeeded the state that later ones start from.
  void commit() { committed_ = tried_; }

  /// Takes and commits a step for each row of a table with the columns exx to exz, of which a missing one is zero. It
  /// writes a row of the strain, the stress and the tangent for each, and returns their number.
  Index follow_table(const std::filesystem::path& strains, const std::filesystem::path& output,
                     const Observer& observer = {});

 private:
  std::shared_ptr<detail::NonlinearCell> cell_;  ///< Null for a linear cell.
  std::shared_ptr<const detail::CellState> committed_, tried_;
  std::array<double, 36> stiffness_{};
  std::vector<std::string> sources_;
};

}  // namespace fempinn
