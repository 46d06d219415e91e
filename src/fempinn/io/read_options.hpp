#pragma once

namespace fempinn {

/// What the caller allows a file to do. None of this is a setting, since a file could then allow it for itself.
struct ReadOptions {
  /// Whether an HDF5 file may take data from other files: by external links, external storage or virtual datasets.
  bool allow_external_files = false;
};

}  // namespace fempinn
