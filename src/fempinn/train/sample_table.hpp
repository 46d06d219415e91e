#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include <fempinn/autodiff/engine.hpp>
#include <fempinn/case/case.hpp>

namespace fempinn::detail {

/// Whose values a field has at each place in a batch.
enum class Draw {
  sample,
  partner,  ///< The values of a second, independent sample. Physics needs no labels, so S samples make S^2 problems.
  shared,   ///< They are the same in all samples, and are held once.
};

inline Draw draw_of(const SampleField& field) { return field.varies() ? Draw::sample : Draw::shared; }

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

  /// `shape` is that of one sample.
  Field add(const std::string& name, const Shape& shape, Draw draw, Source source);

  /// Makes these the batch that the next programs read.
  void select(std::span<const Index> samples, std::span<const Index> partners);

  std::span<const Index> part_sizes() const { return part_sizes_; }
  /// [part size, shape...]
  Tensor read(Tape& tape, Field field, int part) const;

 private:
  struct Column {
    Shape shape;
    Source source;
    Draw draw;
    std::vector<Variable> variables;  ///< One, or in a streamed field that varies, one a part.
  };

  void load(Draw draw, Index sample, std::size_t part, Index row);
  void choose(Draw draw, std::span<const Index> samples);

  Engine& engine_;
  DType dtype_;
  std::vector<Index> part_sizes_;
  Index resident_;
  /// For `sample` and for `partner`, if a field needs them: each part's places among the resident samples.
  std::array<std::vector<Variable>, 2> selected_;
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
