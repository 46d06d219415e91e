#include <fempinn/io/hdf5/stored_sides.hpp>

#include <algorithm>
#include <array>

#include <fempinn/core/fail.hpp>

namespace fempinn::detail {
namespace {

/// So many corners are written at a time, and make a chunk.
constexpr Index side_piece = 1024;

}  // namespace

const SideWriter::Series& SideWriter::series(const Hdf5Object& root) {
  if (series_) return *series_;
  using enum Hdf5Values::Type;
  series_ = {root.add_series("sides/ends", {}, int64), root.add_series("sides/corners", {}, int64, side_piece),
             root.add_series("sides/stress", {6}, float64, side_piece)};
  if (samples_ > 0) series_->ends.append(samples_, std::vector<std::int64_t>(samples_).data());
  return *series_;
}

void SideWriter::append(const Hdf5Object& root, const SampleResult& result) {
  std::array<std::int64_t, side_piece> corners;
  std::array<double, 6 * side_piece> stresses;
  const Index count = result.stress.empty() ? 0 : std::ssize(result.corner_sides);
  for (Index corner = 0; corner < count;) {
    Index rows = 0;
    for (; corner < count && rows < side_piece; ++corner) {
      const Index side = result.corner_sides[corner];
      if (side < 0) continue;
      std::copy_n(&result.side_stress[6 * side], 6, &stresses[6 * rows]);
      corners[rows++] = corner;
    }
    if (rows == 0) break;
    series(root).corners.append(rows, corners.data());
    series(root).stress.append(rows, stresses.data());
    rows_ += rows;
  }
  if (series_) series_->ends.append(1, &rows_);
  ++samples_;
}

std::vector<SideCorner> read_sides(const Hdf5Object& root, const Mesh& mesh, Index samples, Index position) {
  if (!root.has_member("sides")) return {};
  const Hdf5Object group = root.member("sides");
  const Hdf5Object ends = group.member("ends"), corners = group.member("corners"), stress = group.member("stress");
  const Index rows = corners.shape().size();
  if (ends.shape() != Shape{samples} || corners.shape() != Shape{rows} || stress.shape() != Shape{rows, 6}) {
    refuse("{} must hold ends [{}], corners [K] and stress [K, 6]", group.place(), samples);
  }
  for (const Hdf5Object& dataset : {ends, corners, stress}) dataset.check_chunks();
  double begin = 0, end = 0;
  if (position > 0) ends.read_slices(0, position - 1, 1, {&begin, 1});
  ends.read_slices(0, position, 1, {&end, 1});
  const auto all_corners = static_cast<double>(mesh.elements.size());
  if (!(begin >= 0 && begin <= end && end <= static_cast<double>(rows) && end - begin <= all_corners)) {
    refuse("{} does not divide the {} rows of {} among the samples", ends.place(), rows, corners.path());
  }

  const auto first = static_cast<Index>(begin), count = static_cast<Index>(end) - first;
  if (count == 0) return {};
  std::vector<double> numbers(count), values(6 * count);
  corners.read_slices(0, first, count, numbers);
  stress.read_slices(0, first, count, values);
  std::vector<SideCorner> sides(count);
  for (Index k = 0; k < count; ++k) {
    if (!(numbers[k] >= 0 && numbers[k] < all_corners) ||
        mesh.elements[static_cast<Index>(numbers[k])] == Mesh::no_node) {
      refuse("{}: {} is no corner", corners.place(), numbers[k]);
    }
    sides[k].corner = static_cast<Index>(numbers[k]);
    std::copy_n(&values[6 * k], 6, sides[k].stress.values);
  }
  return sides;
}

}  // namespace fempinn::detail
