#pragma once

#include <filesystem>

#include <fempinn/case/report.hpp>
#include <fempinn/core/shape.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn {

/// Writes the fields of one sample of a results file for ParaView. `position` counts the written samples from 0.
void export_vtu(const std::filesystem::path& results, const std::filesystem::path& vtu, Index position = 0,
                const ReadOptions& options = {}, const Observer& observer = {});

/// The same as an image, for results on a mesh of voxels and for the local fields of `homogenize`, whose loads count as
/// samples. Where the mesh has no voxel, the image has a hidden one.
void export_vti(const std::filesystem::path& results, const std::filesystem::path& vti, Index position = 0,
                const ReadOptions& options = {}, const Observer& observer = {});

/// Writes every sample as a ParaView series, whose time is the sample's number in its case. For "name.pvd" the
/// samples go to "name/0000.vtu" and on. Returns how many there are.
Index export_series(const std::filesystem::path& results, const std::filesystem::path& pvd,
                    const ReadOptions& options = {}, const Observer& observer = {});

}  // namespace fempinn
