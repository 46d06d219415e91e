/* The C interface, in C99: load a trained model, and predict one sample after another. Solvers, problems with
 * parameters and periodic cells follow further down.
 *
 *     fempinn_open  ->  fempinn_set, ...  ->  fempinn_predict  ->  fempinn_get, ...  ->  fempinn_close
 *
 * Arrays are float64, in the model's order of nodes and elements and the units that it was trained in. The last index
 * runs fastest, so [N, 3] is Fortran's (3, N). After a handle's first prediction, only a failure allocates. One thread
 * may use a handle at a time, and different handles are independent.
 */
#ifndef FEMPINN_FEMPINN_H
#define FEMPINN_FEMPINN_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Statuses, which are also the command's. */
enum {
  FEMPINN_OK = 0,
  FEMPINN_FAILED = 1, /* The computation: no convergence, or a result that is not finite. */
  FEMPINN_BAD_INPUT = 2,
  FEMPINN_NO_MEMORY = 3,
  FEMPINN_NO_DEVICE = 4
};

enum { FEMPINN_DEVICE_AUTO = 0, FEMPINN_DEVICE_CPU = 1, FEMPINN_DEVICE_CUDA = 2 };

/* Fields, for N nodes and E elements. Stresses are ordered xx, yy, zz, xy, yz, xz. */
enum {
  /* To set. */
  FEMPINN_YOUNG = 1,      /* [E] */
  FEMPINN_FORCES = 2,     /* [N, 3] */
  FEMPINN_PRESCRIBED = 3, /* [N, 3] */
  FEMPINN_INPUTS = 4,     /* [C, N] */
  FEMPINN_GUESS = 5,      /* [N, 3], for a solver. */
  /* To get after a prediction. */
  FEMPINN_DISPLACEMENT = 101,            /* [N, 3] */
  FEMPINN_REACTION = 102,                /* [N, 3] */
  FEMPINN_INTERNAL_FORCE = 103,          /* [N, 3] */
  FEMPINN_STRESS = 104,                  /* [N, 6] */
  FEMPINN_VON_MISES = 105,               /* [N] */
  FEMPINN_ERROR_DENSITY = 106,           /* [E] */
  FEMPINN_ERROR_BOUND = 107,             /* One value, for a linear material. */
  FEMPINN_ERROR_ESTIMATE = 108,          /* One value, at large deformation. */
  FEMPINN_ELEMENT_STRESS = 109,          /* [E, 6]: the mean over each element. */
  FEMPINN_ELEMENT_ENERGY = 110,          /* [E]: each element's strain energy. */
  FEMPINN_DISCRETIZATION_ESTIMATE = 111, /* One value: the mesh's own error. It is no bound. */
  FEMPINN_TEMPERATURE = 112,             /* [N]. These three are of a solver for conduction. */
  FEMPINN_HEAT_FLUX = 113,               /* [N, 3] */
  FEMPINN_HEAT_REACTION = 114,           /* [N] */
  /* To get at any time. */
  FEMPINN_NODES = 201,    /* [N, 3] */
  FEMPINN_CENTROIDS = 202 /* [E, 3]: the mean of each element's corners. */
};

typedef struct fempinn_predictor fempinn_predictor; /* NOLINT(modernize-use-using) */

/* Zeros are the defaults:  fempinn_options options = {.size = sizeof options, .threads = 1}; */
typedef struct fempinn_options { /* NOLINT(modernize-use-using) */
  size_t size;                   /* Of this struct, so that later versions can add to it. */
  int device;
  int threads;              /* 0 for every core. */
  int no_tf32;              /* Non-zero keeps a GPU's convolutions in full float32. */
  int allow_external_files; /* Non-zero follows the model file's links to other files. */
  void* arena;              /* The caller's memory for all tensors, at a multiple of 256 bytes, on the named device. */
  size_t arena_bytes;
  void* cuda_stream; /* A cudaStream_t. */
  void (*warning)(const char* line, void* context);
  void* context;
} fempinn_options;

/* As "0.1.0". */
const char* fempinn_version(void);

/* The message of this thread's latest failure, which lasts until its next one. */
const char* fempinn_last_error(void);

/* Loads the model from a results file of `fempinn run`. `options` may be NULL. On failure `*predictor` is NULL. */
int fempinn_open(const char* path, const fempinn_options* options, fempinn_predictor** predictor);

/* The arena that fempinn_open would need with these options. */
int fempinn_arena_bytes(const char* path, const fempinn_options* options, size_t* bytes);

/* NULL is allowed. */
void fempinn_close(fempinn_predictor* predictor);

/* The number of values in a field; 0 if the model has no such field. */
int64_t fempinn_count(const fempinn_predictor* predictor, int field);

/* Copies a field in. It keeps its values until it is set again, and a count of 0 takes them away. Forces and prescribed
 * displacements are zero without values. */
int fempinn_set(fempinn_predictor* predictor, int field, const double* values, int64_t count);

/* Checks the fields, and predicts from them. A `tolerance` other than 0 has it iterate on until the error bound, or at
 * large deformation the relative residual, is that low. With 0 it iterates on only from an error over 5%, and with
 * INFINITY never. After a failure the next sample can follow. */
int fempinn_predict(fempinn_predictor* predictor, double tolerance);

/* Copies a field out. There are no results before a prediction, or after one that failed. */
int fempinn_get(const fempinn_predictor* predictor, int field, double* values, int64_t count);

/* Solves one body again and again by finite elements, and keeps its set-up in between. For conduction FEMPINN_YOUNG is
 * the conductivity, and the forces, the prescribed values and the guess are [N]. */
typedef struct fempinn_solver fempinn_solver; /* NOLINT(modernize-use-using) */

/* A linear isotropic body in the caller's arrays, which are copied. Its moduli are 1 until they are set. */
typedef struct fempinn_body { /* NOLINT(modernize-use-using) */
  int64_t node_count, element_count;
  int width;               /* The nodes of the largest cell. */
  int index_base;          /* 0 or 1: the number of the first node. */
  const double* nodes;     /* [N, 3] */
  const int32_t* elements; /* [E, width], in the order of Abaqus. Smaller cells are filled up with index_base - 1. */
  const double* poisson;   /* [E], or NULL for conduction. */
  const int32_t* fixed;    /* [N, 3], or [N] for conduction: non-zero where the value is prescribed. */
} fempinn_body;

/* From an HDF5 case, a deck or a problem file. A field that is not set has the values of its first sample. */
int fempinn_solver_open(const char* path, const fempinn_options* options, fempinn_solver** solver);
int fempinn_solver_create(const fempinn_body* body, const fempinn_options* options, fempinn_solver** solver);
void fempinn_solver_close(fempinn_solver* solver);

/* As those of a predictor. */
int64_t fempinn_solver_count(const fempinn_solver* solver, int field);
int fempinn_solver_set(fempinn_solver* solver, int field, const double* values, int64_t count);
int fempinn_solver_get(const fempinn_solver* solver, int field, double* values, int64_t count);

/* Solves to this error bound, or with 0 to that of `fempinn solve`. INFINITY leaves a guess as it is, and bounds it. */
int fempinn_solver_solve(fempinn_solver* solver, double tolerance);

/* A problem with named parameters. A point has one value for each, in their order, and arrays have a row a point. */
typedef struct fempinn_parametric fempinn_parametric; /* NOLINT(modernize-use-using) */

/* Loads a reduced model, or a problem file, whose points all go to the solver. It takes no arena and no stream. */
int fempinn_parametric_open(const char* path, const fempinn_options* options, fempinn_parametric** model);
void fempinn_parametric_close(fempinn_parametric* model);

int64_t fempinn_parameter_count(const fempinn_parametric* model);
int64_t fempinn_output_count(const fempinn_parametric* model);
/* From 0. A name lasts as long as the model, and is NULL for an index that is out of range. */
const char* fempinn_parameter_name(const fempinn_parametric* model, int64_t index);
const char* fempinn_output_name(const fempinn_parametric* model, int64_t index);

/* Fills in [count, outputs], and each point's error bound or estimate. */
int fempinn_parametric_predict(fempinn_parametric* model, int64_t count, const double* points, double* outputs,
                               double* errors);
/* Fills in [count, outputs, parameters]. */
int fempinn_parametric_derivatives(fempinn_parametric* model, int64_t count, const double* points, double* derivatives);

/* A periodic cell as the material at one point of a simulation. Strains and stresses are in the order xx, yy, zz, xy,
 * yz, xz, with engineering shears. */
typedef struct fempinn_cell fempinn_cell; /* NOLINT(modernize-use-using) */

/* From a problem file with an image or a mesh. It takes no arena and no stream. */
int fempinn_cell_open(const char* path, const fempinn_options* options, fempinn_cell** cell);
/* Another point, which starts in the same state. */
int fempinn_cell_copy(const fempinn_cell* cell, fempinn_cell** copy);
void fempinn_cell_close(fempinn_cell* cell);

/* Takes one step from the committed state to a mean strain, and fills in 6 stresses and, unless it is NULL, the
 * consistent tangent of 36. */
int fempinn_cell_try(fempinn_cell* cell, const double* strain, double* stress, double* tangent);
/* Makes the latest step that succeeded the state that later ones start from. */
int fempinn_cell_commit(fempinn_cell* cell);

#ifdef __cplusplus
}
#endif

#endif
