// Solver, Predictor and Adjoint, which take one sample at a time.
#include "callbacks.hpp"

namespace fempinn::python {
namespace {

using Given = std::optional<Dense<double>>;

std::span<const double> span_of(const Given& array) {
  return array ? std::span(array->data(), array->size()) : std::span<const double>();
}

/// A Solver or a Predictor. Both keep their observer for good, so they get one that relays to each call's callbacks.
class OneAtATime {
 public:
  OneAtATime(Case problem, const SettingTexts& settings, Warn warn) : warn_(std::move(warn)) {
    for (const auto& [name, text] : settings) problem.settings.set(name, text);
    observed([&] {
      host::warn_of_idle_settings(settings, "solve", relay());
      return &solver_.emplace(problem, relay());
    });
  }

  OneAtATime(Model model, const SettingTexts& settings, Warn warn) : warn_(std::move(warn)) {
    Case chosen;
    host::choose_for_prediction(settings, model, "memory", chosen);
    tolerance_ = chosen.settings.tolerance;
    const PredictorOptions options{
        chosen.settings.device, chosen.settings.threads, chosen.settings.tf32, {}, relay().warning};
    observed([&] { return &predictor_.emplace(std::move(model), options); });
  }

  const Mesh& mesh() const { return solver_ ? solver_->mesh() : predictor_->model().mesh; }
  bool is_scalar() const { return solver_ && solver_->unknown() == Unknown::scalar; }

  /// The fields and the figures, by their names.
  nb::dict answer(const Given& young, const Given& forces, const Given& prescribed, const Given& inputs,
                  const Given& pressure, const Given& guess, const Given& temperature,
                  std::optional<double> tolerance) {
    const SampleData sample{span_of(young),    span_of(forces), span_of(prescribed), span_of(inputs),
                            span_of(pressure), span_of(guess),  span_of(temperature)};
    const SampleResult& result = *observed([&] {
      return solver_ ? &solver_->solve(sample, tolerance)
                     : &predictor_->predict(sample, tolerance ? tolerance : tolerance_);
    });
    nb::dict fields;
    host::visit_fields(result, mesh(), [&](const char* name, const Shape& shape, std::span<const double> values) {
      fields[name] = shape.rank() == 0 ? nb::cast(values[0])
                                       : nb::cast(to_array(std::vector(values.begin(), values.end()), shape));
    });
    if (solver_) fields["iterations"] = solver_->iterations();
    return fields;
  }

 private:
  Observer relay() {
    return {.warning = [this](const std::string& line) { observer_->warn(line); },
            .stop_requested = [this] { return observer_->stop_requested(); }};
  }

  template <class Work>
  std::invoke_result_t<Work> observed(const Work& work) {
    return Callbacks(warn_).observe([&](const Observer& observer) {
      observer_ = &observer;
      return work();
    });
  }

  Warn warn_;
  const Observer* observer_ = nullptr;
  std::optional<Solver> solver_;
  std::optional<Predictor> predictor_;
  std::optional<double> tolerance_;
};

/// Returns the gradients for the moduli, the forces, the prescribed values and the temperature.
auto adjoint_gradients(Adjoint& adjoint, const Given& young, const Given& temperature, const Given& solution,
                       const Given& slope, double tolerance) {
  Adjoint::Gradients found;
  {
    const ReleasedGil released;
    found = adjoint({.young = span_of(young), .temperature = span_of(temperature)}, span_of(solution), span_of(slope),
                    tolerance);
  }
  const auto flat = [](std::vector<double>& values) {
    const Shape shape{std::ssize(values)};
    return to_array(std::move(values), shape);
  };
  return std::tuple(flat(found.young), flat(found.forces), flat(found.prescribed), flat(found.temperature));
}

}  // namespace

void bind_samples(nb::module_& module) {
  nb::class_<Adjoint>(module, "Adjoint")
      .def(nb::init<const Case&>(), nb::call_guard<ReleasedGil>())
      .def("gradients", adjoint_gradients, "young"_a, "temperature"_a.none(), "solution"_a, "slope"_a, "tolerance"_a);
  nb::class_<OneAtATime>(module, "OneAtATime")
      .def(nb::init<Case, const SettingTexts&, Warn>())
      .def(nb::init<Model, const SettingTexts&, Warn>())
      .def("mesh", &OneAtATime::mesh, nb::rv_policy::copy)
      .def("is_scalar", &OneAtATime::is_scalar)
      .def("answer", &OneAtATime::answer, "young"_a.none(), "forces"_a.none(), "prescribed"_a.none(), "inputs"_a.none(),
           "pressure"_a.none(), "guess"_a.none(), "temperature"_a.none(), "tolerance"_a.none());
}

}  // namespace fempinn::python
