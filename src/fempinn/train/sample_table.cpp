#include <fempinn/train/sample_table.hpp>

#include <algorithm>

#include <fempinn/autodiff/layout.hpp>

namespace fempinn::detail {
namespace {

Shape stacked(Index count, const Shape& shape) {
  Shape result{count};
  for (Index extent : shape) result.append(extent);
  return result;
}

}  // namespace

SampleTable::SampleTable(Engine& engine, DType dtype, std::vector<Index> part_sizes, Index resident)
    : engine_(engine),
      dtype_(dtype),
      part_sizes_(std::move(part_sizes)),
      resident_(resident),
      numbers_(*std::max_element(part_sizes_.begin(), part_sizes_.end())) {
  engine.defer([this] {
    load(Draw::shared, 0, 0, 0);
    for (Index sample = 0; sample < resident_; ++sample) {
      for (Draw draw : {Draw::sample, Draw::partner}) load(draw, sample, 0, sample);
    }
  });
}

SampleTable::Field SampleTable::add(const std::string& name, const Shape& shape, Draw draw, Source source) {
  Column column{shape, std::move(source), draw};
  const Index held = draw == Draw::shared ? 1 : resident_;
  for (Index rows : held > 0 ? std::span<const Index>(&held, 1) : part_sizes()) {
    column.variables.push_back(engine_.variable(name, Role::data, stacked(rows, shape), dtype_));
  }
  if (draw != Draw::shared && resident_ > 0) {
    std::vector<Variable>& selected = selected_[static_cast<std::size_t>(draw)];
    for (std::size_t part = selected.size(); part < part_sizes_.size(); ++part) {
      selected.push_back(engine_.variable("batch", Role::data, {part_sizes_[part]}, DType::int32));
    }
  }
  values_.resize(std::max<std::size_t>(values_.size(), shape.size()));
  columns_.push_back(std::move(column));
  return static_cast<Field>(columns_.size() - 1);
}

void SampleTable::load(Draw draw, Index sample, std::size_t part, Index row) {
  for (const Column& column : columns_) {
    if (column.draw != draw) continue;
    const std::span values = std::span(values_).first(column.shape.size());
    column.source(sample, values);
    column.variables[part].write(values, row * column.shape.size());
  }
}

void SampleTable::choose(Draw draw, std::span<const Index> samples) {
  const std::vector<Variable>& selected = selected_[static_cast<std::size_t>(draw)];
  for (std::size_t part = 0; part < part_sizes_.size(); ++part) {
    const Index size = part_sizes_[part];
    if (resident_ == 0) {
      for (Index row = 0; row < size; ++row) load(draw, samples[row], part, row);
    } else if (!selected.empty()) {
      std::copy_n(samples.begin(), size, numbers_.begin());
      selected[part].write(std::span<const std::int32_t>(numbers_).first(size));
    }
    samples = samples.subspan(size);
  }
}

void SampleTable::select(std::span<const Index> samples, std::span<const Index> partners) {
  choose(Draw::sample, samples);
  choose(Draw::partner, partners);
}

Tensor SampleTable::read(Tape& tape, Field field, int part) const {
  const Column& column = columns_[static_cast<std::size_t>(field)];
  if (column.draw == Draw::shared) {
    return broadcast_to(tape.read(column.variables[0]), stacked(part_sizes_[part], column.shape));
  }
  if (resident_ == 0) return tape.read(column.variables[part]);
  const Label label(tape, column.variables[0].name().c_str());
  return gather(tape.read(column.variables[0]), 0, tape.read(selected_[static_cast<std::size_t>(column.draw)][part]));
}

}  // namespace fempinn::detail
