#include <fempinn/io/hdf5/stored_history.hpp>

#include <algorithm>
#include <array>

namespace fempinn::detail {
namespace {

constexpr std::size_t history_block = 512;

template <class Value, class Column>
void append_column(const Hdf5Object& series, std::span<const HistoryRow> rows, const Column& column) {
  std::array<Value, history_block> values{};
  std::transform(rows.begin(), rows.end(), values.begin(),
                 [&](const HistoryRow& row) { return static_cast<Value>(column(row)); });
  series.append(std::ssize(rows), values.data());
}

}  // namespace

StoredHistory::StoredHistory(const Hdf5Object& root)
    : group_(root.add_group("history")),
      loss_(group_.add_series("loss", {}, Hdf5Values::Type::float64)),
      resident_(group_.add_series("resident_bytes", {}, Hdf5Values::Type::int64)),
      device_(group_.add_series("device_bytes", {}, Hdf5Values::Type::int64)) {}

void StoredHistory::append(std::span<const HistoryRow> rows) {
  if (!residual_ && !rows.empty() && rows[0].residual) {
    residual_ = group_.add_series("residual", {}, Hdf5Values::Type::float64);
  }
  for (std::size_t first = 0; first < rows.size(); first += history_block) {
    const std::span block = rows.subspan(first, std::min(history_block, rows.size() - first));
    append_column<double>(loss_, block, [](const HistoryRow& row) { return row.loss; });
    append_column<std::int64_t>(resident_, block, [](const HistoryRow& row) { return row.resident_bytes; });
    append_column<std::int64_t>(device_, block, [](const HistoryRow& row) { return row.device_bytes; });
    if (residual_) {
      append_column<double>(*residual_, block, [](const HistoryRow& row) { return row.residual.value_or(0); });
    }
  }
}

void read_history(const Hdf5Object& root, FunctionRef<void(std::span<const HistoryRow>)> take) {
  const Hdf5Object group = root.member("history");
  std::vector<Hdf5Object> series{group.member("loss"), group.member("resident_bytes"), group.member("device_bytes")};
  const bool has_residual = group.has_member("residual");
  if (has_residual) series.push_back(group.member("residual"));

  const Index steps = series[0].shape().size();
  std::array<std::array<double, history_block>, 4> columns{};
  std::array<HistoryRow, history_block> rows{};
  for (Index first = 0; first < steps; first += history_block) {
    const Index count = std::min<Index>(history_block, steps - first);
    for (std::size_t k = 0; k < series.size(); ++k) {
      series[k].read_slices(0, first, count, std::span(columns[k]).first(count));
    }
    for (Index i = 0; i < count; ++i) {
      rows[i] = {columns[0][i], static_cast<std::size_t>(columns[1][i]), static_cast<std::size_t>(columns[2][i])};
      if (has_residual) rows[i].residual = columns[3][i];
    }
    take(std::span(rows).first(count));
  }
}

}  // namespace fempinn::detail
