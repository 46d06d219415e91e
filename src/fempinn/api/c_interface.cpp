#include <fempinn/fempinn.h>

#include <array>
#include <cstdio>

#include <fempinn/api/c_fields.hpp>
#include <fempinn/api/c_status.hpp>
#include <fempinn/api/commands.hpp>
#include <fempinn/api/predictor.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/io/results_file.hpp>

struct fempinn_predictor {
  fempinn::Predictor predictor;
  fempinn::detail::CFields fields;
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

Device device_of(const fempinn_options& options) { return devices[options.device]; }

Resources resources_of(const fempinn_options& options) {
  if ((options.arena == nullptr) != (options.arena_bytes == 0)) refuse("options.arena and arena_bytes go together");
  return {{static_cast<std::byte*>(options.arena), options.arena_bytes},
          static_cast<CUstream_st*>(options.cuda_stream)};
}

std::function<void(const std::string&)> warning_of(const fempinn_options& options) {
  if (!options.warning) return {};
  return [options](const std::string& line) { options.warning(line.c_str(), options.context); };
}

namespace {

/// The arguments of fempinn_open, as the C++ interface takes them.
struct Opening {
  Opening(const char* path, const fempinn_options* chosen) {
    const fempinn_options given = checked_options(chosen);
    resources = resources_of(given);
    options = {
        .device = device_of(given), .threads = given.threads, .tf32 = given.no_tf32 == 0, .warning = warning_of(given)};
    model = read_model(&not_null(path, "the path"), {.allow_external_files = given.allow_external_files != 0});
  }

  PredictorOptions options;
  Resources resources;
  Model model;
};

CFields::Kind kind_of_fields(const Predictor& predictor) {
  const Model& model = predictor.model();
  return {.takes_moduli = model.settings.formulation == Formulation::energy,
          .input_channels = predictor.input_channels(),
          .is_elastic = model.settings.formulation != Formulation::equilibrium,
          .is_linear = model.material == "linear"};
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
    fempinn::Predictor own(std::move(opening.model), opening.options, opening.resources);
    CFields fields(own.model().mesh, kind_of_fields(own));
    *predictor = new fempinn_predictor{std::move(own), std::move(fields)};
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
  status_of([&] { count = not_null(predictor, "the handle").fields.count(field); });
  return count;
}

int fempinn_set(fempinn_predictor* predictor, int field, const double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] { not_null(predictor, "the handle").fields.set(field, values, count); });
}

int fempinn_predict(fempinn_predictor* predictor, double tolerance) {
  using namespace fempinn::detail;
  return status_of([&] {
    CFields& fields = not_null(predictor, "the handle").fields;
    fields.result = nullptr;
    fields.result = &predictor->predictor.predict(fields.sample(), tolerance_of(tolerance));
  });
}

int fempinn_get(const fempinn_predictor* predictor, int field, double* values, int64_t count) {
  using namespace fempinn::detail;
  return status_of([&] { not_null(predictor, "the handle").fields.get(field, values, count); });
}
