// One call of an element operation on tabulated cells, as every back end's kernel sees it, and the tables that it
// reads. The elements stand in the tables in an order of their own, which keeps neighbours together; a slot is a place
// in it.
#pragma once

#include <fempinn/autodiff/backend.hpp>
#include <fempinn/fem/element_operations.hpp>

namespace fempinn::detail {

/// The sizes of the three tables of element_input, for a body of one cell:
///
/// - `properties` is [blocks, property_rows, element_block], and then the basis, [points, cell_nodes, basis_columns].
/// - `connectivity` is [blocks, connectivity_rows, element_block].
/// - `incidence` is where each node's list starts [N + 1], those lists of `slot * cell_nodes + corner`, where each
///   round starts [chunks + 1], and the chunks by rounds. No two chunks of a round share a node.
struct CellLayout {
  /// A thread takes a chunk of this many consecutive slots at a time.
  static constexpr int chunk = 8 * element_block;
  /// The material comes first. Each point then has the gradients of the natural coordinates, and its volume.
  static constexpr int rows_a_point = 10;
  /// The material is lambda and mu, six conductivities, or a UnitTensor. For incompatible modes, that is followed by
  /// Frame::normals at the centre, and by the lower triangle of the inverse of the modes' stiffness.
  static constexpr int isotropic_rows = 2, normals_row = tensor_entries, compliance_row = normals_row + 9;
  static int material_rows_of(LawClass law, ElementKind kind) {
    if (law != LawClass::anisotropic) return law == LawClass::isotropic ? isotropic_rows : 6;
    return kind == ElementKind::incompatible ? compliance_row + 45 : tensor_entries;
  }
  /// The slopes along the natural axes, the value, and CellPoint::fit.
  static constexpr int basis_columns = 5, value_column = 3, fit_column = 4;

  int cell_nodes, points;
  Index nodes, elements;
  int material_rows;

  FEMPINN_PORTABLE Index blocks() const { return (elements + element_block - 1) / element_block; }
  FEMPINN_PORTABLE Index chunks() const { return (elements + chunk - 1) / chunk; }
  FEMPINN_PORTABLE int property_rows() const { return material_rows + rows_a_point * points; }
  /// After the nodes, a row of elements, with -1 in the slots that only fill the last block; and a row of the block's
  /// highest node.
  FEMPINN_PORTABLE int connectivity_rows() const { return cell_nodes + 2; }

  FEMPINN_PORTABLE Index basis_offset() const { return blocks() * property_rows() * element_block; }
  Index property_count() const { return basis_offset() + Index{points} * cell_nodes * basis_columns; }
  Index rounds_offset() const { return nodes + 1 + cell_nodes * elements; }
  Index incidence_count() const { return rounds_offset() + 2 * chunks() + 1; }
};

inline bool is_tabulated(const KernelRequest& request) {
  const auto form = request.attributes.as<ElementForm>();
  return form.cell_nodes != 8 || form.law != LawClass::isotropic;
}

template <class T>
struct CellCall : CellLayout {
  ElementForm form;
  bool is_work, is_transposed;
  Index samples;
  /// The number of values per sample in each operand and in the result; 0 for a weight that all samples share.
  Index first_stride, second_stride = 0, result_stride;

  const T* properties = nullptr;
  const std::int32_t* connectivity = nullptr;
  const std::int32_t* incidence = nullptr;
  const T* first = nullptr;
  const T* second = nullptr;  ///< Null if there is no weight.
  T* result = nullptr;

  explicit CellCall(const KernelRequest& request)
      : form(request.attributes.as<ElementForm>()),
        is_work(request.operation == &element_work_operation),
        is_transposed(request.operation == &element_strain_operation),
        samples(request.output.shape[0]),
        first_stride(request.inputs[element_input::first].shape.inner(0)),
        result_stride(request.output.shape.inner(0)),
        has_second_(request.inputs.size() > element_input::second) {
    static_cast<CellLayout&>(*this) = {form.cell_nodes, form.points, form.nodes, form.elements,
                                       material_rows_of(form.law, form.rule.kind)};
    if (has_second_ && request.inputs[element_input::second].shape[0] > 1) {
      second_stride = request.inputs[element_input::second].shape.inner(0);
    }
  }

  /// The values that each element adds at each of its nodes; 0 if each has a result of its own.
  int assembled_width() const {
    if (!is_transposed) return is_work ? 0 : 3;
    return form.field == Field::nodal || form.field == Field::recovered ? 6 : 0;
  }

  CellCall bound_to(const Buffers& buffers) const {
    CellCall call = *this;
    call.properties = buffers.input<T>(element_input::properties);
    call.connectivity = buffers.input<std::int32_t>(element_input::connectivity);
    call.incidence = buffers.input<std::int32_t>(element_input::incidence);
    call.first = buffers.input<T>(element_input::first);
    call.second = has_second_ ? buffers.input<T>(element_input::second) : nullptr;
    call.result = buffers.result<T>();
    return call;
  }

 private:
  bool has_second_;
};

}  // namespace fempinn::detail
