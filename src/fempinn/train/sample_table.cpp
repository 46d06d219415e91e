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
    : engine_(engine), dtype_(dtype), part_sizes_(std::move(part_sizes)), resident_(resident) {
  engine.defer([this] {
    load(false, 0, 0, 0);
    for (Index sample = 0; sample < resident_; ++sample) load(true, sample, 0, sample);
  });
  if (resident_ == 0) return;
  for (Index size : part_sizes_) selected_.push_back(engine.variable("batch", Role::data, {size}, DType::int32));
  numbers_.resize(*std::max_element(part_sizes_.begin(), part_sizes_.end()));
}

SampleTable::Field SampleTable::add(const std::string& name, const Shape& shape, bool varies, Source source) {
  Column column{shape, std::move(source), varies};
  const Index held = varies ? resident_ : 1;
  for (Index rows : held > 0 ? std::vector{held} : part_sizes_) {
    column.variables.push_back(engine_.variable(name, Role::data, stacked(rows, shape), dtype_));
  }
  values_.resize(std::max<std::size_t>(values_.size(), shape.size()));
  columns_.push_back(std::move(column));
  return static_cast<Field>(columns_.size() - 1);
}

void SampleTable::load(bool varying, Index sample, std::size_t part, Index row) {
  for (const Column& column : columns_) {
    if (column.varies != varying) continue;
    const std::span values = std::span(values_).first(column.shape.size());
    column.source(sample, values);
    column.variables[part].write(values, row * column.shape.size());
  }
}

void SampleTable::select(std::span<const Index> samples) {
  for (std::size_t part = 0; part < part_sizes_.size(); ++part) {
    const Index size = part_sizes_[part];
    if (resident_ > 0) {
      std::copy_n(samples.begin(), size, numbers_.begin());
      selected_[part].write(std::span<const std::int32_t>(numbers_).first(size));
    } else {
      for (Index row = 0; row < size; ++row) load(true, samples[row], part, row);
    }
    samples = samples.subspan(size);
  }
}

Tensor SampleTable::read(Tape& tape, Field field, int part) const {
  const Column& column = columns_[static_cast<std::size_t>(field)];
  if (!column.varies) return broadcast_to(tape.read(column.variables[0]), stacked(part_sizes_[part], column.shape));
  if (resident_ == 0) return tape.read(column.variables[part]);
  const Label label(tape, column.variables[0].name().c_str());
  return gather(tape.read(column.variables[0]), 0, tape.read(selected_[part]));
}

}  // namespace fempinn::detail
