#include <cli/summary.hpp>

#include "callbacks.hpp"

namespace fempinn::python {
namespace {

using PointArray = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

/// Runs work(observer) without the GIL, and returns its summary as JSON.
template <class Work>
std::string parametric_summary(const Warn& warn, const Work& work) {
  Callbacks callbacks(warn);
  const cli::Summary summary{callbacks.observe(work)};
  return cli::summary_json(summary, callbacks.notes(), callbacks.warnings());
}

/// The outputs, the errors, where the solver answered, and why the first point that failed did.
std::tuple<Array, Array, Array, std::string> answers_at(ParametricModel& model, const PointArray& points,
                                                        const std::optional<std::filesystem::path>& fields,
                                                        const Warn& warn) {
  Answers answers = Callbacks(warn).observe([&](const Observer& observer) {
    return model.predict({points.data(), points.size()}, observer, fields.value_or(""));
  });
  const Index count = std::ssize(answers.errors);
  return {to_array(std::move(answers.outputs), {count, std::ssize(model.output_names())}),
          to_array(std::move(answers.errors), {count}), to_array(std::move(answers.solved), {count}),
          answers.failed_samples.empty() ? "" : answers.failed_samples[0].cause};
}

Array derivatives_at(ParametricModel& model, const PointArray& points, const Warn& warn) {
  const Shape shape{static_cast<Index>(points.shape(0)), std::ssize(model.output_names()),
                    std::ssize(model.parameters())};
  const auto work = [&](const Observer& observer) {
    return model.derivatives({points.data(), points.size()}, observer);
  };
  return to_array(Callbacks(warn).observe(work), shape);
}

}  // namespace

void bind_parametric(nb::module_& module) {
  using Path = std::filesystem::path;
  module.def("is_parametric", [](const Path& path, bool external) {
    return kind_of_parametric_file(path, {external}) >= ParametricFile::parameters;
  });
  nb::class_<ParametricModel>(module, "ParametricModel")
      .def("__init__",
           [](ParametricModel* self, const Path& path, bool external) { new (self) ParametricModel(path, {external}); })
      .def_static("of_text", [](ProblemText given) { return ParametricModel(std::move(given)); })
      .def("plan",
           [](ParametricModel& model, const Warn& warn) {
             return parametric_summary(warn, [&](const Observer& observer) { return model.plan(observer); });
           })
      .def("mesh", [](const ParametricModel& model) { return model.mesh(); })
      .def("notes", &ParametricModel::notes)
      .def("settings", [](const ParametricModel& model) { return model.settings().chosen(); })
      .def("set",
           [](ParametricModel& model, const std::string& name, const std::string& text) { model.set(name, text); })
      .def("parameters",
           [](const ParametricModel& model) {
             std::vector<std::tuple<std::string, double, double>> ranges;
             for (const Parameter& own : model.parameters()) ranges.emplace_back(own.name, own.low, own.high);
             return ranges;
           })
      .def("outputs", &ParametricModel::output_names)
      .def("errors_are_estimates", &ParametricModel::errors_are_estimates)
      .def(
          "train",
          [](ParametricModel& model, const std::optional<Path>& output, const Warn& warn) {
            return parametric_summary(
                warn, [&](const Observer& observer) { return model.train(output.value_or(""), observer); });
          },
          "output"_a.none(), "warn"_a)
      .def("write",
           [](const ParametricModel& model, const Path& path) {
             return notes_of_writing([&](const Observer& observer) { model.write(path, observer); });
           })
      .def("predict", answers_at, "points"_a, "fields"_a.none(), "warn"_a)
      .def("derivatives", derivatives_at, "points"_a, "warn"_a)
      .def("calibrate", [](ParametricModel& model, const Path& measured, const Warn& warn) {
        return parametric_summary(warn, [&](const Observer& observer) { return model.calibrate(measured, observer); });
      });
}

}  // namespace fempinn::python
