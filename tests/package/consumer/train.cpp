// Trains a model, and succeeds if it does better than no network. Between them, the includes reach every public header.
#include <cstdio>

#include <fempinn/fempinn.h>
#include <fempinn/fempinn.hpp>
#include <fempinn/tensors.hpp>

#if defined(FMT_VERSION) || defined(H5_VERS_MAJOR) || defined(CUDART_VERSION)
#error "a public header includes a private dependency"
#endif

int main() {
  fempinn::Case beam = fempinn::example_case("cantilever", {.cells = {6, 2, 2}, .samples = 24});
  beam.settings.steps = 60;
  beam.settings.channels = 8;
  beam.settings.device = fempinn::Device::cpu;
  fempinn::Results results;
  const fempinn::RunReport report = fempinn::run(beam, results);
  const double trained = report.methods.at(0).error_bound, without = report.methods.at(1).error_bound;
  std::printf("error bound %.4f, and with the network off %.4f\n", trained, without);
  return results.model && trained < without ? 0 : 1;
}
