#include <algorithm>
#include <array>

#include <fempinn/api/c_status.hpp>
#include <fempinn/parametric/model.hpp>

struct fempinn_parametric {
  fempinn::ParametricModel model;
  std::vector<std::string> outputs;
  fempinn::Observer observer;

  std::span<const double> points(const double* values, int64_t count) const {
    if (count < 1) fempinn::detail::refuse("the number of points must be positive, but is {}", count);
    return {&fempinn::detail::not_null(values, "the array of points"), count * model.parameters().size()};
  }
};

using fempinn::detail::not_null;
using fempinn::detail::status_of;

int fempinn_parametric_open(const char* path, const fempinn_options* options, fempinn_parametric** model) {
  return status_of([&] {
    not_null(model, "the place for the handle") = nullptr;
    const fempinn_options given = fempinn::detail::checked_options(options);
    fempinn::ParametricModel opened(&not_null(path, "the path"), {given.allow_external_files != 0});
    opened.set("device", std::array{"auto", "cpu", "cuda"}[given.device]);
    opened.set("threads", std::to_string(given.threads));
    fempinn::Observer observer;
    if (given.warning)
      observer.warning = [given](const std::string& line) { given.warning(line.c_str(), given.context); };
    std::vector<std::string> outputs = opened.output_names();
    *model = new fempinn_parametric{std::move(opened), std::move(outputs), std::move(observer)};
  });
}

void fempinn_parametric_close(fempinn_parametric* model) { delete model; }

int64_t fempinn_parameter_count(const fempinn_parametric* model) {
  return model ? std::ssize(model->model.parameters()) : 0;
}

int64_t fempinn_output_count(const fempinn_parametric* model) { return model ? std::ssize(model->outputs) : 0; }

const char* fempinn_parameter_name(const fempinn_parametric* model, int64_t index) {
  return index >= 0 && index < fempinn_parameter_count(model) ? model->model.parameters()[index].name.c_str() : nullptr;
}

const char* fempinn_output_name(const fempinn_parametric* model, int64_t index) {
  return index >= 0 && index < fempinn_output_count(model) ? model->outputs[index].c_str() : nullptr;
}

int fempinn_parametric_predict(fempinn_parametric* model, int64_t count, const double* points, double* outputs,
                               double* errors) {
  return status_of([&] {
    const std::span values = not_null(model, "the handle").points(points, count);
    not_null(outputs, "the array of outputs");
    not_null(errors, "the array of errors");
    if (count == 1) {
      *errors = model->model.predict_point(values, {outputs, model->outputs.size()});
      return;
    }
    const fempinn::Answers answers = model->model.predict(values, model->observer);
    std::ranges::copy(answers.outputs, outputs);
    std::ranges::copy(answers.errors, errors);
    if (!answers.failed_samples.empty())
      throw fempinn::Error(fempinn::Failure::computation, answers.failed_samples[0].cause);
  });
}

int fempinn_parametric_derivatives(fempinn_parametric* model, int64_t count, const double* points,
                                   double* derivatives) {
  return status_of([&] {
    const std::span values = not_null(model, "the handle").points(points, count);
    not_null(derivatives, "the array of derivatives");
    std::ranges::copy(model->model.derivatives(values, model->observer), derivatives);
  });
}
