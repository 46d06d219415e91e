#pragma once

#include <mutex>

#include <fempinn/homogenize/cell_material.hpp>
#include <fempinn/homogenize/mesh_cell.hpp>
#include <fempinn/solve/increments/load_history.hpp>

namespace fempinn::detail {

/// Where a step has left a cell. At large deformation it has only the unknowns, as a guess for the next step.
struct CellState {
  LoadHistory history;
  CellMaterial::Strain jumps{};  ///< The factor on each of LoadedCell::jumps.
};

/// Answers mean strains for all the points that have one cell. It keeps the set-up of as many solvers as have ever
/// worked at once, and no answer depends on which of them gives it.
class NonlinearCell {
 public:
  explicit NonlinearCell(const MeshCell& cell);
  ~NonlinearCell();

  CellState virgin_state() const;
  /// Takes the state to the strain. Threads may call it at once.
  CellMaterial::Response respond(const CellMaterial::Strain& strain, CellState& state, const Observer& observer);

 private:
  struct Worker;

  std::vector<double> prescribed(const CellMaterial::Strain& jumps) const;
  CellMaterial::Response at_small_strain(Worker& worker, const CellMaterial::Strain& strain, CellState& state) const;
  CellMaterial::Response at_large_deformation(Worker& worker, const CellMaterial::Strain& strain,
                                              CellState& state) const;
  std::array<double, 6> second_piola(Worker& worker, const CellMaterial::Strain& green, CellState& state) const;

  LoadedCell cell_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Worker>> idle_;
};

}  // namespace fempinn::detail
