// The element operations for any cell, from a table of its basis, for the host and for a GPU.
#pragma once

#include <fempinn/fem/tabulated/cell_call.hpp>
#include <fempinn/mesh/cells/cell.hpp>

namespace fempinn::detail {

/// The elements from `slot` on, for one sample. `Real` is T, or a SIMD pack of T. For fields of `width` values, Lanes
/// has
///
///     read_node<width>(nodal, corner)         add_to_node(nodal, corner, values)
///     read_element<width>(field, stride)      write_element(field, stride, values)
///
/// where an element's values start at `field + element * stride`.
template <class Real, class T, class Lanes, bool is_isotropic>
class TabulatedElement {
 public:
  FEMPINN_PORTABLE TabulatedElement(const CellCall<T>& call, Index sample, Index slot, const Lanes& lanes)
      : call_(call),
        lanes_(lanes),
        properties_{call.properties + table_column(slot, call.property_rows())},
        first_(call.first + sample * call.first_stride),
        second_(call.second + sample * call.second_stride),
        result_(call.result + sample * call.result_stride),
        count_(call.cell_nodes) {
    weight_ = call.second && !call.is_work ? lanes.template read_element<1>(second_, 1)[0] : Real{} + T(1);
  }

  /// element_force and element_work, for a field that is a displacement or for any other.
  template <bool is_displacement>
  FEMPINN_PORTABLE void force() const {
    Vec3<Real> forces[most_cell_nodes];
    for (int a = 0; a < count_; ++a) forces[a] = {Real{}, Real{}, Real{}};
    if constexpr (is_displacement) {
      if (!is_isotropic && call_.form.law == LawClass::conduction) {
        add_conducted_heat(forces);
      } else {
        add_elastic_forces(forces);
      }
    } else if (call_.form.field == Field::point) {
      add_point_forces(forces);
    } else {
      add_stress_forces(forces);
    }

    if (!call_.is_work) {
      for (int a = 0; a < count_; ++a) lanes_.add_to_node(result_, a, forces[a]);
      return;
    }
    const Vec3<Real> origin = lanes_.template read_node<3>(second_, 0);
    SmallVector<Real, 1> work{};
    for (int a = 1; a < count_; ++a) work[0] += dot(forces[a], lanes_.template read_node<3>(second_, a) - origin);
    lanes_.write_element(result_, 1, work);
  }

  /// element_strain.
  FEMPINN_PORTABLE void strain() const {
    Vec3<Real> u[most_cell_nodes];
    read_displacement(u);
    const Field field = call_.form.field;
    if (field == Field::point) return write_gradients(u);

    Voigt<Real> sums[most_cell_nodes];
    const int count = field == Field::element ? 1 : count_;
    for (int a = 0; a < count; ++a) sums[a] = {};
    Voigt<Real> own[brick_points];
    if (is_enriched()) find_own_strains(u, own);
    for (int g = 0; g < call_.points; ++g) {
      const Voigt<Real> value =
          weighted(g, is_enriched() ? own[g] : symmetric_product(natural_gradient(u, g), axes(g)));
      for (int a = 0; a < count; ++a) sums[a] += share(g, a) * value;
    }
    for (int a = 0; a < count; ++a) {
      if (field == Field::element || field == Field::corner) {
        lanes_.write_element(result_ + 6 * a, 6 * count, sums[a]);
      } else {
        lanes_.add_to_node(result_, a, sums[a]);
      }
    }
  }

 private:
  using Axes = SmallVector<Vec3<Real>, 3>;
  static constexpr int brick_points = 8;

  FEMPINN_PORTABLE const T* basis(int g) const {
    return call_.properties + call_.basis_offset() + g * count_ * CellLayout::basis_columns;
  }
  /// The gradient of each natural coordinate.
  FEMPINN_PORTABLE Axes axes(int g) const {
    Axes gradients;
    FEMPINN_UNROLL
    for (int k = 0; k < 9; ++k) gradients[k / 3][k % 3] = point_property(g, k);
    return gradients;
  }
  FEMPINN_PORTABLE Real point_property(int g, int row) const {
    return properties_[(is_isotropic ? CellLayout::isotropic_rows : call_.material_rows) +
                       CellLayout::rows_a_point * g + row];
  }
  FEMPINN_PORTABLE Real volume(int g) const { return point_property(g, 9); }

  FEMPINN_PORTABLE Voigt<Real> conductivities() const {
    return {properties_[0], properties_[1], properties_[2], properties_[3], properties_[4], properties_[5]};
  }

  FEMPINN_PORTABLE Voigt<Real> stress(const Real& scale, const Voigt<Real>& strain) const {
    if constexpr (is_isotropic) return Isotropic<Real>{properties_[0], properties_[1]}.times(scale).stress(strain);
    if (call_.form.law == LawClass::conduction) {
      const Vec3<Real> flow = scale * traction(conductivities(), Vec3<Real>{strain[0], strain[3], strain[5]});
      return {flow[0], Real{}, Real{}, flow[1], Real{}, flow[2]};
    }
    return scale * symmetric_times(0, strain);
  }

  /// Multiplies x by the symmetric matrix whose lower triangle starts at a row of the table.
  template <int size>
  FEMPINN_PORTABLE SmallVector<Real, size> symmetric_times(int first_row, const SmallVector<Real, size>& x) const {
    SmallVector<Real, size> y{};
    for (int i = 0; i < size; ++i) {
      FEMPINN_UNROLL
      for (int j = 0; j < size; ++j) y[j] += properties_[first_row + tensor_place(i, j)] * x[i];
    }
    return y;
  }

  /// Whether the elements are anisotropic eight-node hexahedra of the kind `bbar` or `incompatible`.
  FEMPINN_PORTABLE bool is_enriched() const {
    return !is_isotropic && count_ == 8 && call_.form.rule.kind != ElementKind::full;
  }

  /// The gradients of the incompatible modes at a point, times its volume.
  FEMPINN_PORTABLE Axes mode_gradients(int g) const {
    Axes gradients;
    for (int k = 0; k < 9; ++k) {
      const T at = (g >> (k / 3) & 1) != 0 ? T(0.57735026918962576451) : T(-0.57735026918962576451);
      gradients[k / 3][k % 3] = at * properties_[CellLayout::normals_row + k];
    }
    return gradients;
  }

  /// Takes the strains of the nodes' own field to those of the element. Transposed, it takes stresses, which are times
  /// their points' volumes, the other way.
  template <bool is_transposed>
  FEMPINN_PORTABLE void enrich(Voigt<Real>* values) const {
    if (call_.form.rule.kind == ElementKind::bbar) {
      Real total{}, size{};
      for (int g = 0; g < brick_points; ++g) {
        total += is_transposed ? trace(values[g]) : volume(g) * trace(values[g]);
        size += volume(g);
      }
      for (int g = 0; g < brick_points; ++g) {
        const Real change = ((is_transposed ? volume(g) * total : total) / size - trace(values[g])) / T(3);
        for (int k = 0; k < 3; ++k) values[g][k] += change;
      }
      return;
    }
    const Real one = Real{} + T(1);
    SmallVector<Real, 9> loads{};
    for (int g = 0; g < brick_points; ++g) {
      const Voigt<Real> pushing = is_transposed ? one / volume(g) * values[g] : stress(one, values[g]);
      const Axes gradients = mode_gradients(g);
      for (int mode = 0; mode < 3; ++mode) {
        const Vec3<Real> load = traction(pushing, gradients[mode]);
        for (int k = 0; k < 3; ++k) loads[3 * mode + k] -= load[k];
      }
    }
    const SmallVector<Real, 9> a = symmetric_times(CellLayout::compliance_row, loads);
    const Axes amplitudes{{{a[0], a[1], a[2]}, {a[3], a[4], a[5]}, {a[6], a[7], a[8]}}};
    for (int g = 0; g < brick_points; ++g) {
      const Voigt<Real> strain = symmetric_product(amplitudes, mode_gradients(g));
      values[g] += is_transposed ? stress(one, strain) : one / volume(g) * strain;
    }
  }

  FEMPINN_PORTABLE void find_own_strains(const Vec3<Real>* u, Voigt<Real>* strains) const {
    for (int g = 0; g < brick_points; ++g) strains[g] = symmetric_product(natural_gradient(u, g), axes(g));
    enrich<false>(strains);
  }

  /// The weight of a field's value `a` at Gauss point `g`, for any field but a displacement.
  FEMPINN_PORTABLE T share(int g, int a) const {
    if (call_.form.field == Field::element) return 1;
    const int column = is_extrapolated(call_.form.field) ? CellLayout::fit_column : CellLayout::value_column;
    return basis(g)[a * CellLayout::basis_columns + column];
  }
  FEMPINN_PORTABLE Voigt<Real> weighted(int g, const Voigt<Real>& value) const {
    const Real scale = is_extrapolated(call_.form.field) ? weight_ : weight_ * volume(g);
    return call_.form.elastic ? stress(scale, value) : scale * value;
  }

  /// The displacement is taken relative to the first node, so that a translation has no strain at all.
  FEMPINN_PORTABLE void read_displacement(Vec3<Real>* u) const {
    const Vec3<Real> origin = lanes_.template read_node<3>(first_, 0);
    for (int a = 1; a < count_; ++a) u[a] = lanes_.template read_node<3>(first_, a) - origin;
  }

  FEMPINN_PORTABLE Axes natural_gradient(const Vec3<Real>* u, int g) const {
    Axes slopes{{{Real{}, Real{}, Real{}}, {Real{}, Real{}, Real{}}, {Real{}, Real{}, Real{}}}};
    const T* row = basis(g);
    for (int a = 1; a < count_; ++a) {
      row += CellLayout::basis_columns;
      FEMPINN_UNROLL
      for (int k = 0; k < 3; ++k) slopes[k] += row[k] * u[a];
    }
    return slopes;
  }

  /// The transpose of `natural_gradient`, added to `forces`.
  FEMPINN_PORTABLE void add_flux(Vec3<Real>* forces, int g, const Axes& flux) const {
    const T* row = basis(g);
    for (int a = 0; a < count_; ++a, row += CellLayout::basis_columns) {
      forces[a] = forces[a] + row[0] * flux[0] + row[1] * flux[1] + row[2] * flux[2];
    }
  }

  FEMPINN_PORTABLE void add_stress(Vec3<Real>* forces, int g, const Axes& along, const Voigt<Real>& stress) const {
    add_flux(forces, g, {traction(stress, along[0]), traction(stress, along[1]), traction(stress, along[2])});
  }

  FEMPINN_PORTABLE void add_elastic_forces(Vec3<Real>* forces) const {
    Vec3<Real> u[most_cell_nodes];
    read_displacement(u);
    if (is_enriched()) {
      Voigt<Real> own[brick_points];
      find_own_strains(u, own);
      for (int g = 0; g < brick_points; ++g) own[g] = stress(weight_ * volume(g), own[g]);
      // The incompatible modes are in balance under these stresses already.
      if (call_.form.rule.kind == ElementKind::bbar) enrich<true>(own);
      for (int g = 0; g < brick_points; ++g) add_stress(forces, g, axes(g), own[g]);
      return;
    }
    for (int g = 0; g < call_.points; ++g) {
      const Axes slopes = natural_gradient(u, g), along = axes(g);
      add_stress(forces, g, along, stress(weight_ * volume(g), symmetric_product(slopes, along)));
    }
  }

  /// What `add_elastic_forces` does, for a scalar and in a third of the work.
  FEMPINN_PORTABLE void add_conducted_heat(Vec3<Real>* forces) const {
    Vec3<Real> u[most_cell_nodes];
    read_displacement(u);
    for (int g = 0; g < call_.points; ++g) {
      const T* row = basis(g);
      Vec3<Real> slopes{Real{}, Real{}, Real{}};
      for (int a = 1; a < count_; ++a) {
        FEMPINN_UNROLL
        for (int k = 0; k < 3; ++k) slopes[k] += row[a * CellLayout::basis_columns + k] * u[a][0];
      }
      const Axes along = axes(g);
      const Vec3<Real> gradient = slopes[0] * along[0] + slopes[1] * along[1] + slopes[2] * along[2];
      const Vec3<Real> flow = weight_ * volume(g) * traction(conductivities(), gradient);
      const Vec3<Real> flux{dot(flow, along[0]), dot(flow, along[1]), dot(flow, along[2])};
      for (int a = 0; a < count_; ++a, row += CellLayout::basis_columns) {
        forces[a][0] += row[0] * flux[0] + row[1] * flux[1] + row[2] * flux[2];
      }
    }
  }

  FEMPINN_PORTABLE void add_stress_forces(Vec3<Real>* forces) const {
    const Field field = call_.form.field;
    Voigt<Real> values[most_cell_nodes];
    const int count = field == Field::element ? 1 : count_;
    for (int a = 0; a < count; ++a) {
      values[a] = field == Field::element || field == Field::corner
                      ? lanes_.template read_element<6>(first_ + 6 * a, 6 * count)
                      : lanes_.template read_node<6>(first_, a);
    }
    Voigt<Real> own[brick_points];
    for (int g = 0; g < call_.points; ++g) {
      Voigt<Real> value{};
      for (int a = 0; a < count; ++a) value += share(g, a) * values[a];
      if (is_enriched()) {
        own[g] = weighted(g, value);
      } else {
        add_stress(forces, g, axes(g), weighted(g, value));
      }
    }
    if (!is_enriched()) return;
    enrich<true>(own);
    for (int g = 0; g < brick_points; ++g) add_stress(forces, g, axes(g), own[g]);
  }

  /// Where entry k of the matrices at a point starts, in a field [3, 3, G, E].
  FEMPINN_PORTABLE Index point_row(int g, int k) const { return (k * call_.points + g) * call_.elements; }

  FEMPINN_PORTABLE void add_point_forces(Vec3<Real>* forces) const {
    for (int g = 0; g < call_.points; ++g) {
      Axes rows, flux;
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) rows[k / 3][k % 3] = lanes_.template read_element<1>(first_ + point_row(g, k), 1)[0];
      const Axes along = axes(g);
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) flux[k / 3][k % 3] = dot(rows[k % 3], along[k / 3]);
      add_flux(forces, g, flux);
    }
  }

  FEMPINN_PORTABLE void write_gradients(const Vec3<Real>* u) const {
    for (int g = 0; g < call_.points; ++g) {
      const Axes slopes = natural_gradient(u, g), along = axes(g);
      FEMPINN_UNROLL
      for (int k = 0; k < 9; ++k) {
        const int i = k / 3, j = k % 3;
        const Real slope = slopes[0][i] * along[0][j] + slopes[1][i] * along[1][j] + slopes[2][i] * along[2][j];
        lanes_.write_element(result_ + point_row(g, k), 1, SmallVector<Real, 1>{slope});
      }
    }
  }

  const CellCall<T>& call_;
  const Lanes& lanes_;
  ElementProperties<Real, T> properties_;
  const T* first_;
  const T* second_;
  T* result_;
  int count_;
  Real weight_;
};

/// The three pieces of arithmetic that the operations come to, for isotropic elements and for all others. Each is a
/// kernel of its own on a GPU.
enum class CellPass { stiffness, force, strain, general_stiffness, general_force, general_strain };

FEMPINN_PORTABLE constexpr bool gives_strain(CellPass pass) {
  return pass == CellPass::strain || pass == CellPass::general_strain;
}

template <class T, class Visitor>
auto with_cell_pass(const CellCall<T>& call, const Visitor& visit) {
  using enum CellPass;
  const auto either = [&]<CellPass isotropic, CellPass general>() {
    if (call.form.law == LawClass::isotropic) return visit(std::integral_constant<CellPass, isotropic>{});
    return visit(std::integral_constant<CellPass, general>{});
  };
  if (call.is_transposed) return either.template operator()<strain, general_strain>();
  if (call.form.field == Field::displacement) return either.template operator()<stiffness, general_stiffness>();
  return either.template operator()<force, general_force>();
}

template <CellPass pass, class Real, class T, class Lanes>
FEMPINN_PORTABLE void evaluate_cells(const CellCall<T>& call, Index sample, Index slot, const Lanes& lanes) {
  const TabulatedElement<Real, T, Lanes, pass <= CellPass::strain> element(call, sample, slot, lanes);
  if constexpr (gives_strain(pass)) {
    element.strain();
  } else {
    element.template force<pass == CellPass::stiffness || pass == CellPass::general_stiffness>();
  }
}

/// How one element's values travel from and to memory. It adds straight to the nodes.
template <class T>
struct SingleCell {
  const std::int32_t* nodes;
  Index element;

  FEMPINN_PORTABLE SingleCell(const CellCall<T>& call, Index slot)
      : nodes(call.connectivity + table_column(slot, call.connectivity_rows())),
        element(nodes[call.cell_nodes * element_block]) {}

  template <int width>
  FEMPINN_PORTABLE static SmallVector<T, width> read(const T* from) {
    SmallVector<T, width> values;
    FEMPINN_UNROLL
    for (int k = 0; k < width; ++k) values[k] = from[k];
    return values;
  }
  template <int width>
  FEMPINN_PORTABLE SmallVector<T, width> read_node(const T* field, int corner) const {
    return read<width>(field + Index{nodes[corner * element_block]} * width);
  }
  template <int width>
  FEMPINN_PORTABLE SmallVector<T, width> read_element(const T* field, Index stride) const {
    return read<width>(field + element * stride);
  }
  template <int width>
  FEMPINN_PORTABLE void write_element(T* field, Index stride, const SmallVector<T, width>& values) const {
    FEMPINN_UNROLL
    for (int k = 0; k < width; ++k) field[element * stride + k] = values[k];
  }
  template <int width>
  FEMPINN_PORTABLE void add_to_node(T* field, int corner, const SmallVector<T, width>& values) const {
    for (int k = 0; k < width; ++k) field[Index{nodes[corner * element_block]} * width + k] += values[k];
  }
};

}  // namespace fempinn::detail
