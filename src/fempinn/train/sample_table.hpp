#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/engine.hpp>

namespace fempinn::detail {

/// The samples that programs read, a batch at a time. They either all lie in the arena, or are streamed from the case
/// through buffers of one batch; a program computes the same bits both ways.
class SampleTable {
 public:
  enum class Field : int {};
  /// Gives one sample's values, scaled to order one.
  using Source = std::function<void(Index sample, std::span<double> values)>;

  /// A batch is made of parts of these sizes. The arena holds the first `resident` samples; with 0 they are streamed.
  SampleTable(Engine& engine, DType dtype, std::vector<Index> part_sizes, Index resident);
  SampleTable(const SampleTable&) = delete;
  SampleTable& operator=(const SampleTable&) = delete;

  /// `shape` is that of one sample. A field that does not vary is held once.
  Field add(const std::string& name, const Shape& shape, bool varies, Source source);

  /// Makes these the batch that the next programs read.
  void select(std::span<const Index> samples);

  std::span<const Index> part_sizes() const { return part_sizes_; }
  /// [part size, shape...]
  Tensor read(Tape& tape, Field field, int part) const;

 private:
  struct Column {
    Shape shape;
    Source source;
    bool varies;
    std::vector<Variable> variables;  ///< One, or in a streamed field that varies, one a part.
  };

  /// Writes one sample of the fields that vary, or of those that do not.
  void load(bool varying, Index sample, std::size_t part, Index row);

  Engine& engine_;
  DType dtype_;
  std::vector<Index> part_sizes_;
  Index resident_;
  std::vector<Variable> selected_;  ///< For each part, its samples among the resident ones.
  std::vector<Column> columns_;
  std::vector<double> values_;
  std::vector<std::int32_t> numbers_;
};

/// One part of the batch, on a tape.
struct Batch {
  Tape& tape;
  const SampleTable& table;
  int part = 0;

  Index size() const { return table.part_sizes()[part]; }
  Tensor operator[](SampleTable::Field field) const { return table.read(tape, field, part); }
};

}  // namespace fempinn::detail
