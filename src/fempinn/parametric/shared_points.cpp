#include <fempinn/parametric/shared_points.hpp>

namespace fempinn::detail {
namespace {

template <class Sequence>
void send_sequence(Ranks& ranks, const Sequence& sequence) {
  const std::array size{sequence.size()};
  ranks.send(std::as_bytes(std::span(size)));
  ranks.send(std::as_bytes(std::span(sequence)));
}

template <class Sequence>
void append_received(Ranks& ranks, int rank, Sequence& sequence) {
  std::array<std::size_t, 1> size{};
  ranks.receive(rank, std::as_writable_bytes(std::span(size)));
  sequence.resize(sequence.size() + size[0]);
  ranks.receive(rank, std::as_writable_bytes(std::span(sequence).last(size[0])));
}

}  // namespace

Answers answer_among_ranks(Answerer& answerer, PointRows points, Ranks& ranks, const Observer& observer) {
  Answers answers = answerer.answer(points.share(ranks.rank(), ranks.count()), observer);
  if (!ranks.leads()) {
    std::vector<Index> failed_rows(answers.failed_samples.size());
    std::ranges::transform(answers.failed_samples, failed_rows.begin(), &FailedSample::sample);
    send_sequence(ranks, answers.outputs);
    send_sequence(ranks, answers.errors);
    send_sequence(ranks, answers.solved);
    send_sequence(ranks, failed_rows);
    for (const FailedSample& failed : answers.failed_samples) send_sequence(ranks, failed.cause);
    return answers;
  }
  for (int rank = 1; rank < ranks.count(); ++rank) {
    std::vector<Index> failed_rows;
    append_received(ranks, rank, answers.outputs);
    append_received(ranks, rank, answers.errors);
    append_received(ranks, rank, answers.solved);
    append_received(ranks, rank, failed_rows);
    for (const Index row : failed_rows)
      append_received(ranks, rank, answers.failed_samples.emplace_back(FailedSample{row}).cause);
  }
  return answers;
}

}  // namespace fempinn::detail
