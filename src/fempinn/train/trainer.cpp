#include <fempinn/train/trainer.hpp>

#include <algorithm>
#include <numeric>

#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/train/defaults.hpp>

namespace fempinn::detail {
namespace {

std::vector<Index> part_sizes(Index batch, Index parts) {
  std::vector<Index> sizes(parts, batch / parts);
  for (Index part = 0; part < batch % parts; ++part) ++sizes[part];
  return sizes;
}

/// L-BFGS takes all batches at every step, so there the ranks take turns with whole ones.
SampleRange share_of(const Settings& settings, int rank, int ranks) {
  if (settings.optimizer == OptimizerKind::lbfgs) return {0, *settings.batch};
  const std::vector<Index> sizes = part_sizes(*settings.batch, ranks);
  const Index first = std::accumulate(sizes.begin(), sizes.begin() + rank, Index{0});
  return {first, first + sizes[rank]};
}

/// A rank with no share plans for one sample.
std::vector<Index> parts_of(SampleRange share, Index parts) {
  const Index size = std::max<Index>(share.size(), 1);
  return part_sizes(size, std::min(size, parts));
}

/// Draws batches without replacement, and shuffles again when the samples run out.
class BatchOrder {
 public:
  BatchOrder(Index samples, int batch, std::uint64_t seed) : order_(samples), batch_(batch), random_(~seed) {
    std::iota(order_.begin(), order_.end(), 0);
  }

  std::span<const Index> next() {
    const auto count = static_cast<Index>(order_.size());
    if (drawn_ + batch_ > count) drawn_ = 0;
    for (Index k = drawn_; k < drawn_ + batch_; ++k) std::swap(order_[k], order_[k + random_.below(count - k)]);
    drawn_ += batch_;
    return std::span(order_).subspan(drawn_ - batch_, batch_);
  }

 private:
  std::vector<Index> order_;
  Index batch_;
  Index drawn_ = 0;
  Random random_;
};

}  // namespace

Trainer::TrainedCase::TrainedCase(const ModelContext& context, const std::vector<Index>& part_sizes, bool streams)
    : sample_count(training_samples(context.problem, context.model.settings)),
      samples(context.engine, context.model.settings.precision, part_sizes, streams ? 0 : sample_count),
      objective(formulation_of(context.model).objective(context, samples)) {}

Trainer::Trainer(const Case& problem, const Model& model, const std::shared_ptr<Backend>& backend,
                 const StepLayout& layout, Ranks& ranks, const std::deque<OtherMesh>& further)
    : settings_(model.settings),
      layout_(layout),
      ranks_(ranks),
      share_(share_of(settings_, ranks.rank(), ranks.count())),
      engine_(backend, {.workspace_cap = settings_.workspace.value_or(unlimited)}),
      parameters_(engine_, settings_.precision, settings_.seed) {
  const auto add_case = [&](const Case& own, const Model& own_model, Parameters& parameters) {
    cases_.emplace_back(ModelContext{own, own_model, engine_, parameters}, parts_of(share_, layout.batch_parts),
                        layout.streams_samples);
    if ((further.empty() && !problem.start) || cases_.back().objective) return;
    refuse(
        "{} has nothing to learn from, so it can share no network. A linear case needs samples whose moduli differ, "
        "and any other needs two samples",
        own.name);
  };
  add_case(problem, model, parameters_);
  if (!cases_.front().objective) return;
  shared_parameters_.emplace(parameters_.shared());
  for (const OtherMesh& other : further) add_case(other.problem(), other.model(), *shared_parameters_);
  if (problem.start) engine_.defer([this, start = problem.start] { load_weights(*start, parameters_); });
  // The trained weights leave through the host, in float64.
  engine_.reserve_host(parameters_.size() * sizeof(double));
  if (settings_.optimizer == OptimizerKind::lbfgs) {
    lbfgs_sum_.emplace(ranks, lbfgs_.emplace(engine_, parameters_.all()).totals(Internal()));
  } else {
    descent_.emplace(engine_, parameters_.all(), settings_, ranks);
  }
  step_ = engine_.record("step", [&](Tape& tape) { record_step(tape); });
}

int Trainer::largest_share(const Settings& settings, int ranks) {
  return static_cast<int>(share_of(settings, 0, ranks).size());
}

Index Trainer::busy_ranks(const Case& problem, const Settings& settings) {
  const Index batch = *settings.batch;
  return settings.optimizer == OptimizerKind::lbfgs ? training_samples(problem, settings) / batch : batch;
}

void Trainer::record_step(Tape& tape) {
  const auto accumulate = [](Tensor& total, const Tensor& part) { total = total ? total + part : part; };
  const std::span<const Variable> weights = parameters_.all();
  const auto samples =
      static_cast<double>(lbfgs_ ? cases_.front().sample_count : *settings_.batch * std::ssize(cases_));
  Tensor loss;
  Tensor residual;
  std::vector<Tensor> gradients(weights.size());
  for (const TrainedCase& own : cases_) {
    for (int part = 0; part < std::ssize(own.samples.part_sizes()); ++part) {
      const BatchLoss sums = own.objective->loss({tape, own.samples, part});
      const Tensor share = sums.loss / samples;
      if (sums.residual) accumulate(residual, sums.residual / samples);
      tape.backward(share, weights);
      accumulate(loss, share);
      for (std::size_t k = 0; k < weights.size(); ++k) accumulate(gradients[k], tape.gradient(weights[k]));
    }
  }
  lbfgs_ ? lbfgs_->add(loss, gradients) : descent_->hand_over(loss, gradients, residual);
}

void Trainer::archive(StateArchive& archive) {
  for (const Variable& weight : parameters_.all()) archive.whole("weights/" + weight.name(), weight);
  lbfgs_ ? lbfgs_->archive(archive) : descent_->archive(archive);
}

void Trainer::train(StepLog& log, RunReport& report) {
  engine_.bind();
  log.start([this](StateArchive& state) { archive(state); });
  lbfgs_ ? descend_by_lbfgs(log) : descend_by_batches(log);
  log.finish(report);
}

void Trainer::descend_by_batches(StepLog& log) {
  if (log.fraction() >= 1) return;
  std::vector<std::array<BatchOrder, 2>> orders;  // By case: of its samples, and of their partners.
  for (const TrainedCase& own : cases_) {
    orders.push_back({BatchOrder(own.sample_count, *settings_.batch, settings_.seed),
                      BatchOrder(own.sample_count, *settings_.batch, Random(settings_.seed).bits())});
    for (BatchOrder& order : orders.back()) {
      // The seed and the step fix the order, so it is not saved.
      for (Index step = 0; step < log.steps(); ++step) order.next();
    }
  }
  const bool takes_part = share_.size() > 0;
  const auto select = [&] {
    for (std::size_t k = 0; k < cases_.size(); ++k)
      cases_[k].samples.select(orders[k][0].next().subspan(share_.first), orders[k][1].next().subspan(share_.first));
  };
  if (takes_part) select();
  // Weights count as sound once they have given a finite gradient, so the last ones are evaluated too.
  for (;;) {
    if (takes_part) {
      engine_.run(step_);
      select();  // While a device works on this step.
    }
    descent_->check(log, takes_part);
    if (log.fraction() >= 1) return;
    log.approve();
    descent_->update(log);
  }
}

void Trainer::descend_by_lbfgs(StepLog& log) {
  std::vector<Index> samples(cases_.front().sample_count);
  std::iota(samples.begin(), samples.end(), 0);
  const Index size = *settings_.batch;
  const auto evaluate = [&] {
    for (Index first = ranks_.rank() * size; first < std::ssize(samples); first += ranks_.count() * size) {
      const std::span batch = std::span(samples).subspan(first, size);
      cases_.front().samples.select(batch, batch);
      engine_.run(step_);
    }
    (*lbfgs_sum_)();
    return true;
  };
  while (log.fraction() < 1) {
    if (!lbfgs_->step(evaluate)) return log.warn_of_stall();
    log.add(lbfgs_->loss(), lbfgs_->step_length());
    log.approve();
  }
}

}  // namespace fempinn::detail
