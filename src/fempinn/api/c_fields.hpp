#pragma once

#include <array>
#include <vector>

#include <fempinn/api/sample_data.hpp>
#include <fempinn/case/result_fields.hpp>

namespace fempinn::detail {

/// The fields of a predictor or a solver, by their numbers in the C interface.
class CFields {
 public:
  struct Kind {
    bool is_solver = false;
    bool takes_moduli = true;
    Index input_channels = 0;
    bool is_elastic = true;  ///< Whether it finds a displacement or a scalar, and not only a stress.
    bool is_linear = true;
    bool is_scalar = false;
  };

  /// The mesh is borrowed.
  CFields(const Mesh& mesh, const Kind& kind);

  /// The number of values in a field, or 0 if this model or case lacks it.
  Index count(int id) const { return find(id).count; }
  void set(int id, const double* values, Index count);
  void get(int id, double* values, Index count) const;
  SampleData sample() const;

  const SampleResult* result = nullptr;

 private:
  struct Field {
    int id;
    const char* name;
    Index count;
    const ResultField* field = nullptr;
    const ResultFigure* figure = nullptr;
  };

  const Field& find(int id) const;
  void check(const Field& field, const double* values, Index count) const;

  const Mesh* mesh_;
  const char *noun_, *no_result_;  ///< For messages.
  std::vector<Field> fields_;
  std::vector<double> centroids_;
  /// The fields from FEMPINN_YOUNG on. Each has its room from the start, and is empty until it is set.
  std::array<std::vector<double>, 5> given_;
};

}  // namespace fempinn::detail
