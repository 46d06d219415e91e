#pragma once

#include <filesystem>
#include <memory>

#include <fempinn/case/effective_tensor.hpp>
#include <fempinn/case/problem/problem_text.hpp>
#include <fempinn/core/ranks.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

namespace detail {
struct MeshCell;
}

/// An image or a mesh, taken as one cell of a material that repeats along x, y and z. See docs/how-to/images.md.
class PeriodicCell {
 public:
  /// Reads a problem file, a deck or a case file. Their supports and loads are not used.
  explicit PeriodicCell(const std::filesystem::path& path, const ReadOptions& options = {});
  explicit PeriodicCell(ProblemText problem);
  PeriodicCell(PeriodicCell&&) noexcept;
  PeriodicCell& operator=(PeriodicCell&&) noexcept;
  ~PeriodicCell();

  /// The settings start as the source's own. The tolerance is that of the gap, and by default 1e-4. A direction with no
  /// stiffness is measured against a millionth of the softest material. The bounds of an image are widened for
  /// rounding by 1e-6 of the tensor in float32 and 1e-10 in float64, and those margins are estimates.
  Settings& settings();
  /// The files that it is read from.
  const std::vector<std::string>& sources() const;

  /// The report with no samples. It refuses a cell that does not fit in memory, and allocates nothing for it.
  Homogenization plan() const;
  /// With an `output` it also writes the tensors there, and any `fields` that the settings name. Several ranks all make
  /// the same call.
  Homogenization homogenize(const std::filesystem::path& output = {}, const Observer& observer = {},
                            Ranks& ranks = Ranks::alone()) const;

 private:
  friend class CellMaterial;
  const std::string& name() const;
  /// The first sample as a mesh, unless it is an image of linear materials.
  std::unique_ptr<detail::MeshCell> first_mesh() const;

  struct State;
  std::unique_ptr<State> state_;
};

/// Whether a file is a problem of images with no support, load or constraint, which only a PeriodicCell can use.
bool is_bare_image(const std::filesystem::path& path);

}  // namespace fempinn
