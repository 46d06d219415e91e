#include <fempinn/fempinn.h>

#include <algorithm>
#include <array>
#include <cstdio>

#include <fempinn/api/c_status.hpp>
#include <fempinn/api/commands.hpp>
#include <fempinn/api/predictor.hpp>
#include <fempinn/case/result_fields.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/io/results_file.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

struct fempinn_predictor {
  fempinn::Predictor predictor;
  std::vector<double> centroids;
  /// The fields from FEMPINN_YOUNG on. Each has its room from the start, and is empty until it is set.
  std::array<std::vector<double>, 4> given{};
  const fempinn::SampleResult* result = nullptr;
};

namespace fempinn::detail {
namespace {

thread_local std::array<char, 2048> last_c_error{};

constexpr std::array devices{Device::automatic, Device::cpu, Device::cuda};

}  // namespace

int status_of(FunctionRef<void()> call) noexcept {
  const auto failure = [](int status, const char* message) {
    std::snprintf(last_c_error.data(), last_c_error.size(), "%s", message);
    return status;
  };
  try {
    call();
    return FEMPINN_OK;
  } catch (const Error& error) {
    return failure(static_cast<int>(error.failure()), error.what());
  } catch (const std::bad_alloc&) {
    return failure(FEMPINN_NO_MEMORY, "the system has no more memory");
  } catch (const std::exception& error) {
    return failure(FEMPINN_FAILED, error.what());
  } catch (...) {
    return failure(FEMPINN_FAILED, "the warning callback threw an exception");
  }
}

fempinn_options checked_options(const fempinn_options* chosen) {
  if (chosen && chosen->size != sizeof *chosen) {
    refuse("options.size is {}, and sizeof(fempinn_options) is {} in this library", chosen->size, sizeof *chosen);
  }
  const fempinn_options given = chosen ? *chosen : fempinn_options{};
  if (given.device < 0 || given.device >= std::ssize(devices)) refuse("options.device {} is no device", given.device);
  return given;
}

namespace {

/// The arguments of fempinn_open, as the C++ interface takes them.
struct Opening {
  Opening(const char* path, const fempinn_options* chosen) {
    const fempinn_options given = checked_options(chosen);
    if ((given.arena == nullptr) != (given.arena_bytes == 0)) refuse("options.arena and arena_bytes go together");
    options = {.device = devices[given.device], .threads = given.threads, .tf32 = given.no_tf32 == 0};
    if (given.warning)
      options.warning = [given](const std::string& line) { given.warning(line.c_str(), given.context); };
    resources = {{static_cast<std::byte*>(given.arena), given.arena_bytes},
                 static_cast<CUstream_st*>(given.cuda_stream)};
    model = read_model(&not_null(path, "the path"), {.allow_external_files = given.allow_external_files != 0});
  }

  PredictorOptions options;
  Resources resources;
  Model model;
};

struct CField {
  int id;
  const char* name;
  Index count;
  const ResultField* field = nullptr;
  const ResultFigure* figure = nullptr;
};

/// With a count of 0 where the model has no such field.
CField c_field(const fempinn_predictor& handle, int id) {
  const Model& model = handle.predictor.model();
  const Index nodes = model.mesh.node_count(), elements = model.mesh.element_count();
  const bool is_elastic = model.settings.formulation != Formulation::equilibrium;
  const bool is_linear = model.material == "linear";
  const auto only_if = [](bool condition, Index count) { return condition ? count : 0; };
  const auto result = [&](int number, const char* name, bool is_given) {
    const auto is_named = [&](const auto& row) {
      return std::ranges::equal(std::string_view(row.name), std::string_view(name), [](char lower, char upper) {
        return lower == (upper == '_' ? '_' : upper - 'A' + 'a');
      });
    };
    const auto* field = std::find_if(result_fields.begin(), result_fields.end(), is_named);
    if (field != result_fields.end()) {
      return CField{number, name, only_if(is_given, field->shape(nodes, elements).size()), field};
    }
    return CField{number, name, only_if(is_given, 1), nullptr,
                  std::find_if(result_figures.begin(), result_figures.end(), is_named)};
  };
  for (const CField& field : std::initializer_list<CField>{
           {FEMPINN_YOUNG, "YOUNG", only_if(model.settings.formulation == Formulation::energy, elements)},
           {FEMPINN_FORCES, "FORCES", 3 * nodes},
           {FEMPINN_PRESCRIBED, "PRESCRIBED", only_if(is_elastic, 3 * nodes)},
           {FEMPINN_INPUTS, "INPUTS", handle.predictor.input_channels() * nodes},
           result(FEMPINN_DISPLACEMENT, "DISPLACEMENT", is_elastic),
           result(FEMPINN_REACTION, "REACTION", is_elastic),
           result(FEMPINN_INTERNAL_FORCE, "INTERNAL_FORCE", true),
           result(FEMPINN_STRESS, "STRESS", true),
           result(FEMPINN_VON_MISES, "VON_MISES", true),
           result(FEMPINN_ERROR_DENSITY, "ERROR_DENSITY", is_elastic),
           result(FEMPINN_ERROR_BOUND, "ERROR_BOUND", is_elastic && is_linear),
           result(FEMPINN_ERROR_ESTIMATE, "ERROR_ESTIMATE", is_elastic && !is_linear),
           result(FEMPINN_ELEMENT_STRESS, "ELEMENT_STRESS", is_elastic),
           result(FEMPINN_ELEMENT_ENERGY, "ELEMENT_ENERGY", is_elastic),
           result(FEMPINN_DISCRETIZATION_ESTIMATE, "DISCRETIZATION_ESTIMATE", is_elastic),
           {FEMPINN_NODES, "NODES", 3 * nodes},
           {FEMPINN_CENTROIDS, "CENTROIDS", 3 * elements}}) {
    if (field.id == id) return field;
  }
  refuse("{} is not a field", id);
}

void check_c_array(const CField& field, const double* values, Index count) {
  if (field.count == 0) refuse("this model has no FEMPINN_{}", field.name);
  if (count != field.count) refuse("FEMPINN_{} has {} values in this model, not {}", field.name, field.count, count);
  not_null(values, "the array");
}

const double* values_to_get(const fempinn_predictor& handle, const CField& field) {
  if (field.id == FEMPINN_NODES) return handle.predictor.model().mesh.nodes.data();
  if (field.id == FEMPINN_CENTROIDS) return handle.centroids.data();
  if (field.id <= FEMPINN_INPUTS) refuse("FEMPINN_{} is a field to set, and not to get", field.name);
  if (!handle.result) refuse("there is no FEMPINN_{}: nothing was predicted, or the prediction failed", field.name);
  const SampleResult& result = *handle.result;
  return field.field ? (result.*field.field->view).data() : &(result.*field.figure->view).value();
}

}  // namespace
}  // namespace fempinn::detail

const char* fempinn_version() { return fempinn::version(); }

const char* fempinn_last_error() { return fempinn::detail::last_c_error.data(); }

int fempinn_open(const char* path, const fempinn_options* options, fempinn_predictor** predictor) {
  using namespace fempinn::detail;
  return status_of([&] {
    not_null(predictor, "the place for the handle") = nullptr;
    Opening opening(path, options);
    auto handle = std::make_unique<fempinn_predictor>(
        fempinn_predictor{fempinn::Predictor(std::move(opening.model), opening.options, opening.resources)});
    handle->centroids = centroids(handle->predictor.model().mesh);
    for (int id = FEMPINN_YOUNG; id <= FEMPINN_INPUTS; ++id) {
      handle->given[id - FEMPINN_YOUNG].reserve(c_field(*handle, id).count);
    }
    *predictor = handle.release();
  });
}

int fempinn_arena_bytes(const char* path, const fempinn_options* options, size_t* bytes) {
  using namespace fempinn::detail;
  return status_of([&] {
    const Opening opening(path, options);
    not_null(bytes, "the place for the size") = fempinn::Predictor::arena_bytes(opening.model, opening.options);
  });
}

void fempinn_close(fempinn_predictor* predictor) { delete predictor; }

int64_t fempinn_count(const fempinn_predictor* predictor, int field) {
  using namespace fempinn::detail;
  int64_t count = 0;
  status_of([&] { count = c_field(not_null(predictor, "the handle"), field).count; });
  return count;
}

int fempinn_set(fempinn_predictor* predictor, int field, const double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] {
    const CField found = c_field(not_null(predictor, "the handle"), field);
    if (field > FEMPINN_INPUTS) refuse("FEMPINN_{} is a field to get, and not to set", found.name);
    if (count != 0) check_c_array(found, values, count);
    predictor->given[field - FEMPINN_YOUNG].assign(values, values + count);
  });
}

int fempinn_predict(fempinn_predictor* predictor, double tolerance) {
  using namespace fempinn::detail;
  return status_of([&] {
    not_null(predictor, "the handle").result = nullptr;
    const auto& [young, forces, prescribed, inputs] = predictor->given;
    predictor->result = &predictor->predictor.predict({young, forces, prescribed, inputs},
                                                      tolerance == 0 ? std::nullopt : std::optional(tolerance));
  });
}

int fempinn_get(const fempinn_predictor* predictor, int field, double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] {
    const CField found = c_field(not_null(predictor, "the handle"), field);
    check_c_array(found, values, count);
    std::copy_n(values_to_get(*predictor, found), count, values);
  });
}
