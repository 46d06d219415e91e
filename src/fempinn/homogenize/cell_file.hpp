#pragma once

#include <map>

#include <fempinn/case/settings.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>
#include <fempinn/io/staged_file.hpp>
#include <fempinn/voxel/cell.hpp>

namespace fempinn::detail {

/// The results file of `homogenize`.
class CellFile {
 public:
  /// Refuses settings that ask for fields which a cell does not have.
  CellFile(const std::filesystem::path& path, const Settings& settings);

  /// Starts the local fields of a sample, whose planes then follow.
  void begin_fields(Index sample, const VoxelCell& cell);
  void add_plane(const VoxelPlane& plane);
  void commit(const Homogenization& report, const Observer& observer);

 private:
  void append(const std::string& path, Index components, std::span<const double> values);

  StagedFile staged_;
  Hdf5Object root_, sample_;
  std::vector<std::string> fields_;
  Image::Counts shape_{};
  std::map<std::string, Hdf5Object> series_;
};

}  // namespace fempinn::detail
