// The group /sides of a results file: the stress at the corners that are not on their node's most stressed side.
#pragma once

#include <vector>

#include <fempinn/case/results.hpp>
#include <fempinn/core/small_vector.hpp>
#include <fempinn/io/hdf5/hdf5.hpp>

namespace fempinn::detail {

struct SideCorner {
  Index corner;  ///< A position in Mesh::elements.
  Voigt<double> stress;
};

class SideWriter {
 public:
  /// Takes every sample in turn. The first one that has such a corner makes the group.
  void append(const Hdf5Object& root, const SampleResult& result);
  /// Lets go of the file.
  void close() { series_.reset(); }

 private:
  struct Series {
    Hdf5Object ends, corners, stress;
  };
  const Series& series(const Hdf5Object& root);

  std::optional<Series> series_;
  Index samples_ = 0;
  std::int64_t rows_ = 0;
};

/// Those of the sample at one position, in a file of so many samples.
std::vector<SideCorner> read_sides(const Hdf5Object& root, const Mesh& mesh, Index samples, Index position);

}  // namespace fempinn::detail
