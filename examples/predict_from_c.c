/* Moves a soft spot along a body under its own weight, and prints the largest stress with its error bound.
 *
 *     fempinn example cantilever beam.h5 && fempinn run beam.h5
 *     predict_from_c beam.results.h5
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include <fempinn/fempinn.h>

static void check(int status) {
  if (status == FEMPINN_OK) return;
  fprintf(stderr, "error: %s\n", fempinn_last_error());
  exit(status);
}

int main(int argc, char** argv) {
  if (argc != 2) {
    fprintf(stderr, "usage: predict_from_c RESULTS.h5\n");
    return FEMPINN_BAD_INPUT;
  }
  fempinn_predictor* model = NULL;
  check(fempinn_open(argv[1], NULL, &model));

  const int64_t nodes = fempinn_count(model, FEMPINN_NODES) / 3;
  const int64_t elements = fempinn_count(model, FEMPINN_CENTROIDS) / 3;
  double* centroids = calloc(3 * elements, sizeof(double));
  double* young = calloc(elements, sizeof(double));
  double* forces = calloc(3 * nodes, sizeof(double));
  double* von_mises = calloc(nodes, sizeof(double));
  check(fempinn_get(model, FEMPINN_CENTROIDS, centroids, 3 * elements));

  for (int64_t node = 0; node < nodes; ++node) forces[3 * node + 2] = -1e5 / (double)nodes;
  check(fempinn_set(model, FEMPINN_FORCES, forces, 3 * nodes));

  for (int spot = 0; spot < 3; ++spot) {
    for (int64_t element = 0; element < elements; ++element) {
      const double distance = centroids[3 * element] - spot;
      young[element] = 200e9 * (1 - 0.7 * exp(-distance * distance));
    }
    double bound = 0, largest = 0;
    check(fempinn_set(model, FEMPINN_YOUNG, young, elements));
    check(fempinn_predict(model, 0));
    check(fempinn_get(model, FEMPINN_VON_MISES, von_mises, nodes));
    check(fempinn_get(model, FEMPINN_ERROR_BOUND, &bound, 1));
    for (int64_t node = 0; node < nodes; ++node) largest = fmax(largest, von_mises[node]);
    printf("soft at x = %d: largest stress %8.0f kPa, error at most %6.2f%%\n", spot, largest / 1e3, 100 * bound);
  }

  fempinn_close(model);
  free(centroids);
  free(young);
  free(forces);
  free(von_mises);
  return 0;
}
