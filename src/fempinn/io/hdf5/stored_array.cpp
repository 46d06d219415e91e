#include <fempinn/io/hdf5/stored_array.hpp>

#include <algorithm>
#include <memory>
#include <mutex>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>

namespace fempinn::detail {
namespace {

/// One way to read a shape: the stored axis of samples, rows and columns, or -1 for none.
using AxisReading = std::array<int, 3>;

/// Every reading that fits, and that accounts for each stored axis longer than one.
std::vector<AxisReading> fitting_readings(const Shape& stored, const ArrayForm& form) {
  std::array<std::vector<int>, 3> choices;
  for (int part = 0; part < 3; ++part) {
    const Index wanted = form.extents[part];
    if (wanted == ArrayForm::any || wanted == 1) choices[part].push_back(-1);
    for (int axis = 0; axis < stored.rank(); ++axis) {
      if (stored[axis] > 1 && (wanted == ArrayForm::any || wanted == stored[axis])) choices[part].push_back(axis);
    }
  }
  std::vector<AxisReading> readings;
  for (const int samples : choices[0]) {
    for (const int rows : choices[1]) {
      for (const int columns : choices[2]) {
        const AxisReading reading{samples, rows, columns};
        bool fits = stored.size() > 0;
        for (int axis = 0; axis < stored.rank(); ++axis) {
          fits = fits && (stored[axis] == 1 || std::count(reading.begin(), reading.end(), axis) == 1);
        }
        if (fits) readings.push_back(reading);
      }
    }
  }
  return readings;
}

/// Whether the axes run in the documented order, or if `reversed` in the opposite one. With `spaced`, each part that
/// has no axis must also find one of length one in its place, as the channels do in [S, 1, N].
bool runs_in_order(const AxisReading& reading, const Shape& stored, bool reversed, bool spaced = false) {
  int last = -1;
  for (const int axis : reading) {
    if (axis < 0) {
      last += spaced ? 1 : 0;
      continue;
    }
    const int position = reversed ? stored.rank() - 1 - axis : axis;
    if (position <= last) return false;
    last = position;
  }
  return true;
}

/// Keeps the readings that pass, unless none does. Returns whether any did.
template <class Test>
bool prefer_readings(std::vector<AxisReading>& readings, const Test& passes) {
  if (std::none_of(readings.begin(), readings.end(), passes)) return false;
  std::erase_if(readings, [&](const AxisReading& reading) { return !passes(reading); });
  return true;
}

}  // namespace

StoredArray::StoredArray(Hdf5Object dataset, const ArrayForm& form, AxisHabits& habits, std::vector<std::string>& notes)
    : dataset_(std::move(dataset)), stored_(dataset_.shape()) {
  std::vector<AxisReading> readings = fitting_readings(stored_, form);
  if (readings.empty()) refuse("{} has the shape {}; expected {}", dataset_.place(), stored_.text(), form.description);

  if (readings.size() == 1) {
    const bool in_order = runs_in_order(readings[0], stored_, false);
    const bool reversed = runs_in_order(readings[0], stored_, true);
    habits.in_order |= !reversed;
    habits.reversed |= !in_order;
  } else {
    const bool consistent = !(habits.in_order && habits.reversed);
    const auto as_habitual = [&](const AxisReading& r) { return runs_in_order(r, stored_, habits.reversed); };
    const bool habitual = consistent && prefer_readings(readings, as_habitual);
    if (habitual && habits.reversed) {
      notes.push_back(fmt::format("{} of shape {} is read with its axes reversed, like the other arrays",
                                  dataset_.path(), stored_.text()));
    }
    const auto as_spaced = [&](const AxisReading& r) { return runs_in_order(r, stored_, habits.reversed, true); };
    const auto as_counted = [&](const AxisReading& r) { return (r[0] < 0 ? 1 : stored_[r[0]]) == habits.samples; };
    if (habitual) prefer_readings(readings, as_spaced);
    prefer_readings(readings, as_counted);
    if (readings.size() > 1 && !habitual) {
      refuse(
          "{} has the shape {}, in which the axes cannot be told apart; expected {}. Store every array with its "
          "axes in the documented order, or every one reversed",
          dataset_.place(), stored_.text(), form.description);
    }
  }
  axes_ = readings.front();
  habits.samples = std::max(habits.samples, extent(0));
}

/// Compressed chunks, and arrays whose sample axis is not the first, are costly to read one sample at a time. So a
/// reader that is asked for consecutive samples fetches a block of them.
class StoredArray::BlockReader {
 public:
  explicit BlockReader(const StoredArray& array) : array_(array), size_(array.extent(1) * array.extent(2)) {
    array.dataset_.check_chunks();
    require_memory(sizeof(double) * static_cast<double>(size_), array.dataset_.place());
    constexpr Index most_values = Index{1} << 20;
    const int axis = array.axes_[0];
    if (axis < 0) return;
    const std::optional<Shape> chunk = array.dataset_.compressed_chunk();
    const Index together = chunk ? (*chunk)[axis] : array.stored_.outer(axis) > 16 ? array.extent(0) : 1;
    block_samples_ = std::clamp<Index>(most_values / size_, 1, std::min(together, array.extent(0)));
  }

  void read(Index sample, std::span<double> values) {
    const std::lock_guard lock(mutex_);
    const AxisReading& axes = array_.axes_;
    const bool consecutive = sample == next_;
    next_ = sample + 1;
    if (sample < first_ || sample >= first_ + count_) {
      const Index count =
          consecutive ? std::min(block_samples_ - sample % block_samples_, array_.extent(0) - sample) : 1;
      count_ = 0;
      if (count == 1 && (axes[1] < axes[2] || axes[2] < 0)) return fetch(sample, 1, values);
      block_.resize(block_samples_ * size_);
      fetch(sample, count, std::span(block_).first(count * size_));
      first_ = sample;
      count_ = count;
    }
    const Shape shape = axes[0] < 0 ? array_.stored_ : array_.stored_.with(axes[0], count_);
    const auto stride = [&](int part) { return axes[part] < 0 ? 0 : shape.inner(axes[part]); };
    const double* source = block_.data() + (sample - first_) * stride(0);
    const Index rows = array_.extent(1), columns = array_.extent(2), row_stride = stride(1), column_stride = stride(2);
    for (Index row = 0; row < rows; ++row) {
      for (Index column = 0; column < columns; ++column) {
        values[row * columns + column] = source[row * row_stride + column * column_stride];
      }
    }
  }

 private:
  void fetch(Index sample, Index count, std::span<double> values) const {
    const int axis = array_.axes_[0];
    if (axis >= 0) return array_.dataset_.read_slices(axis, sample, count, values);
    array_.dataset_.read_slices(0, 0, array_.stored_[0], values);
  }

  StoredArray array_;
  Index size_;
  Index block_samples_ = 1;

  std::mutex mutex_;
  std::vector<double> block_;  ///< Samples first_ to first_ + count_ - 1, in the file's order of axes.
  Index first_ = 0;
  Index count_ = 0;
  Index next_ = 0;
};

std::vector<double> StoredArray::row(Index index) const {
  std::vector<double> values(extent(2));
  dataset_.check_chunks();
  dataset_.read_slices(axes_[1], index, 1, values);
  return values;
}

std::vector<double> StoredArray::values() const {
  BlockReader reader(*this);
  std::vector<double> values(extent(1) * extent(2));
  reader.read(0, values);
  return values;
}

void StoredArray::check_written(bool may_skip_samples, std::vector<std::string>& notes) const {
  const Hdf5Coverage coverage = dataset_.coverage(axes_[0]);
  if (coverage.is_whole) return;
  const std::vector<bool>& samples = coverage.slices;
  const Index skipped = std::count(samples.begin(), samples.end(), false);
  const bool has_fill_value = dataset_.has_fill_value();
  if (skipped > 0 && skipped < std::ssize(samples) && !has_fill_value && !may_skip_samples) {
    refuse(
        "{}: {} of its {} samples were never written, and the first is sample {}. Write them; or if zeros are meant, "
        "create the dataset with a fill value (in h5py, fillvalue=0)",
        dataset_.place(), skipped, samples.size(), std::find(samples.begin(), samples.end(), false) - samples.begin());
  }
  notes.push_back(fmt::format("{}{} was never written, and is read as {}",
                              skipped < std::ssize(samples) ? "a part of " : "", dataset_.path(),
                              has_fill_value ? "its fill value" : "zeros"));
}

SampleField StoredArray::field() const {
  if (extent(0) == 1) return SampleField(values());  // Every sample of the case asks for it.
  return {extent(0), extent(1) * extent(2),
          [reader = std::make_shared<BlockReader>(*this)](Index sample, std::span<double> values) {
            reader->read(sample, values);
          }};
}

}  // namespace fempinn::detail
