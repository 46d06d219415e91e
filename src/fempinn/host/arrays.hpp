// Conversions between the library and the arrays of another framework, such as NumPy's or PyTorch's.
#pragma once

#include <filesystem>
#include <map>
#include <memory>

#include <fempinn/api/results.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/core/function_ref.hpp>
#include <fempinn/io/read_options.hpp>

namespace fempinn::host {

/// The number of nodes in each cell, by its name in meshio.
std::map<std::string, int> meshio_cells();

/// An element table as users have them: counted from 0 or from 1, and perhaps with a first column of ids.
struct ElementTable {
  std::span<const double> values;
  Index columns;
  std::optional<int> index_base;  ///< Needed only where the numbers do not tell.
  bool is_from_meshio = false;    ///< Its wedges may then be in either order.
};
/// Gives a mesh that has its nodes these elements. Ids that it has already are kept. It reorders a body that is
/// mirrored as a whole, with a note, and validates the result.
void set_elements(Mesh& mesh, const ElementTable& table, std::vector<std::string>& notes);

/// Keeps a case's prescribed values only where it has supports, with a note if that drops any.
void keep_prescribed_at_supports(Case& problem);

/// Whether a solid's laws read the temperature.
bool has_thermal_strain(const Case& problem);
/// Whether a case's laws are evaluated on the host, and so have no place on a tape.
bool has_host_laws(const Case& problem);

/// The `slab_mesh` of a plane mesh that has its nodes, and these elements. They count from `index_base`.
Mesh slab_of_table(Mesh plane, std::span<const double> table, Index columns, int index_base, double thickness);

/// The most selections in a problem, or sets in a mesh.
Index most_selections();

/// Results, as arrays under their paths in a results file.
struct ResultArrays {
  Mesh mesh;
  std::map<std::string, Model::Array> arrays;
  std::optional<Model> model;  ///< A reduced model is not among them.
};
ResultArrays read_result_arrays(const std::filesystem::path& path, const ReadOptions& options = {});

/// Calls `visit` with the name, the shape and the values of each field and figure that one sample has.
void visit_fields(const SampleResult& result, const Mesh& mesh,
                  FunctionRef<void(const char* name, const Shape& shape, std::span<const double> values)> visit);

/// Gathers each field of all samples in one array.
class ArraySink final : public ResultSink {
 public:
  bool will_keep(Index samples) override;
  void add_sample(const SampleResult& result) override;
  void add_history(std::span<const HistoryRow> rows) override { rest_.add_history(rows); }
  void set_model(const Model& model) override { rest_.set_model(model); }

  /// The last call. It copies no field.
  ResultArrays take(const Mesh& mesh);

 private:
  Index samples_ = 0;
  std::map<std::string, std::vector<double>, std::less<>> fields_;
  Results rest_;  ///< Its samples have no fields.
  std::vector<ArraySink> steps_;
};

/// `internal_force` of tensors.hpp and its transpose, outside any engine and on the caller's own threads.
class Assembly {
 public:
  /// [samples, components, nodes], with strides that count values.
  template <class Real>
  struct Field {
    Real* values;
    std::array<Index, 3> strides;
  };

  /// The mesh is borrowed.
  Assembly(const Mesh& mesh, int gauss_order);
  ~Assembly();

  /// Does one of `parts` equal shares of the work, in float or double. They may run at once, and the bits do not depend
  /// on their number. It takes six components to three, or if it is `transposed`, three to six.
  template <class Real>
  void apply(Field<const Real> input, Field<Real> output, Index samples, bool transposed, int part, int parts) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fempinn::host
