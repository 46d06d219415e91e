// Laws that are made of other laws.
#include <fempinn/core/fail.hpp>
#include <fempinn/physics/law_formulas.hpp>

namespace fempinn {
namespace {

using SymbolVector = std::array<Symbol, 3>;
using SymbolMatrix = std::array<SymbolVector, 3>;

Symbol inner(const SymbolVector& a, const SymbolVector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

SymbolVector unit_normal(const SymbolVector& a, const SymbolVector& b) {
  SymbolVector c;
  for (int i = 0; i < 3; ++i) c[i] = a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3];
  const Symbol scale = 1 / sqrt(inner(c, c));
  return {scale * c[0], scale * c[1], scale * c[2]};
}

SymbolVector times(const SymbolMatrix& matrix, const SymbolVector& v) {
  return {inner(matrix[0], v), inner(matrix[1], v), inner(matrix[2], v)};
}

SymbolMatrix exchanged(SymbolMatrix matrix) {
  for (int i = 0; i < 3; ++i) std::swap(matrix[i][(i + 1) % 3], matrix[(i + 1) % 3][i]);
  return matrix;
}

/// R A R^T for a symmetric tensor whose last three entries are `shear` times its own.
std::vector<Symbol> turned(const SymbolMatrix& rotation, std::span<const Symbol> entries, double shear) {
  SymbolMatrix tensor;
  for (int i = 0; i < 3; ++i) {
    tensor[i][i] = entries[i];
    tensor[i][(i + 1) % 3] = tensor[(i + 1) % 3][i] = entries[3 + i] / shear;
  }
  std::vector<Symbol> result(6);
  for (int i = 0; i < 3; ++i) {
    const SymbolVector image = times(tensor, rotation[i]);
    result[i] = inner(rotation[i], image);
    result[3 + i] = shear * inner(rotation[(i + 1) % 3], image);
  }
  return result;
}

/// `response` gets the point with only the fields of `law`, and the further ones apart.
Law with_more_fields(const Law& law, std::initializer_list<const char*> names,
                     const std::function<std::vector<Symbol>(LawPoint&, std::span<const Symbol>)>& response) {
  Law::Declaration wider = law.declaration();
  wider.fields.insert(wider.fields.end(), names.begin(), names.end());
  return {wider, [&](LawPoint& at) {
            const std::vector<Symbol> more(at.fields.end() - std::ssize(names), at.fields.end());
            at.fields.resize(at.fields.size() - more.size());
            return response(at, more);
          }};
}

}  // namespace

Law oriented(const Law& law) {
  return with_more_fields(law, {"axis_x", "axis_y", "axis_z", "plane_x", "plane_y", "plane_z"},
                          [&](LawPoint& at, std::span<const Symbol> given) -> std::vector<Symbol> {
                            const SymbolVector first{given[0], given[1], given[2]};
                            const SymbolVector third = unit_normal(first, {given[3], given[4], given[5]}),
                                               second = unit_normal(third, first);
                            const SymbolMatrix axes{unit_normal(second, third), second, third};
                            at.gradient = times(axes, at.gradient);
                            std::ranges::copy(turned(axes, at.strain, 2), at.strain.begin());
                            for (SymbolVector& row : at.deformation) row = times(axes, row);
                            at.deformation = exchanged(at.deformation);
                            for (SymbolVector& column : at.deformation) column = times(axes, column);
                            at.deformation = exchanged(at.deformation);

                            std::vector<Symbol> own = law(at);
                            if (own.size() == 6) return turned(exchanged(axes), own, 1);
                            if (own.size() == 3)
                              std::ranges::copy(times(exchanged(axes), {own[0], own[1], own[2]}), own.begin());
                            return own;
                          });
}

Law expanding(const Law& law) {
  if (law.kinematics() != Kinematics::small_strain) {
    detail::refuse("thermal strain needs a small-strain law, and '{}' is none", law.name());
  }
  return with_more_fields(law,
                          {"expansion_xx", "expansion_yy", "expansion_zz", "expansion_xy", "expansion_yz",
                           "expansion_xz", "reference_temperature"},
                          [&](LawPoint& at, std::span<const Symbol> given) {
                            for (int k = 0; k < 6; ++k) at.strain[k] -= given[k] * (at.temperature - given[6]);
                            return law(at);
                          });
}

namespace detail {

Law with_fields(const Law& law, std::vector<std::string> fields,
                const std::function<std::vector<Symbol>(const LawPoint&)>& values) {
  return {{law.name(), law.kinematics(), std::move(fields), law.declaration().state}, [&](LawPoint& at) {
            at.fields = values(at);
            return law(at);
          }};
}

Law at_finite_strain(const Law& law) {
  if (!formulas_of(law).is_linear || law.kinematics() != Kinematics::small_strain ||
      formulas_of(law).uses_temperature()) {
    refuse("at large deformation there is no plasticity and no temperature, so '{}' cannot be used there", law.name());
  }
  return {{law.name(), Kinematics::finite_strain, law.declaration().fields}, [&](LawPoint& at) -> std::vector<Symbol> {
            const SymbolMatrix columns = exchanged(at.deformation);
            for (int i = 0; i < 3; ++i) {
              at.strain[i] = (inner(columns[i], columns[i]) - 1) / 2;
              at.strain[3 + i] = inner(columns[i], columns[(i + 1) % 3]);
            }
            const std::vector<Symbol> stress = law(at);
            Symbol work;
            for (int k = 0; k < 6; ++k) work += stress[k] * at.strain[k];
            return {work / 2};
          }};
}

/// The strain along z comes from Newton's method, written out. Only its last step is differentiated, which is exact
/// at the root. The first steps take the slope at rest, since Newton's own can cycle across a yield surface.
Law in_plane_stress(const Law& law) {
  constexpr int cautious_steps = 3, newton_steps = 6, across = 2, slope = tensor_place(across, across);
  const LawFormulas& own = formulas_of(law);
  if (law.kinematics() != Kinematics::small_strain) {
    refuse("plane stress needs a small-strain law, and '{}' is none; use plane strain, or a mesh of solids",
           law.name());
  }
  std::vector<Symbol> inputs(own.input_count());
  for (int input = 0; input < own.input_count(); ++input) inputs[input] = input_symbol(input);
  std::vector<Symbol> unheated = inputs;
  unheated[law_input::temperature] = inputs[law_input::initial_temperature];
  const std::vector<Symbol> rest = own.at_rest(unheated);
  for (const int k : {across, 4, 5}) inputs[k] = 0;
  for (int step = 0, count = own.is_linear ? 1 : cautious_steps + newton_steps; step < count; ++step) {
    inputs[across] = detach(inputs[across]);
    const std::vector<Symbol> found = own.derivatives(inputs);
    inputs[across] -= found[tensor_entries + across] / (step < cautious_steps ? rest[slope] : detach(found[slope]));
  }
  // A slab has no such strains, but its elements' matrices have to be regular.
  std::vector<Symbol> outputs = own.response(inputs);
  for (const int k : {across, 4, 5}) outputs[k] = rest[tensor_place(k, k)] * input_symbol(k);
  return {Internal(), std::make_shared<const LawFormulas>(own.declaration, Formula(outputs), true)};
}

}  // namespace detail
}  // namespace fempinn
