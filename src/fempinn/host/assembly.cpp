#include <mutex>
#include <tuple>

#include <fempinn/cpu/strided_assembly.hpp>
#include <fempinn/host/arrays.hpp>
#include <fempinn/mesh/element_geometry.hpp>

namespace fempinn::host {

/// Each table is made when its precision and its direction are first used.
struct Assembly::State {
  template <class Real>
  using Tables = std::array<std::vector<detail::Vec3<Real>>, 2>;

  State(const Mesh& own, int order) : mesh(own), gauss_order(order), tiles(own) {}

  template <class Real>
  std::span<const detail::Vec3<Real>> couplings(bool transposed) {
    const std::lock_guard lock(mutex);
    auto& table = std::get<Tables<Real>>(tables)[transposed];
    if (table.empty()) table = detail::nodal_couplings<Real>(mesh, tiles, gauss_order, transposed);
    return table;
  }

  const Mesh& mesh;
  int gauss_order;
  detail::NodeTiles tiles;
  std::mutex mutex;
  std::tuple<Tables<float>, Tables<double>> tables;
};

Assembly::Assembly(const Mesh& mesh, int gauss_order) : state_(std::make_unique<State>(mesh, gauss_order)) {
  detail::gauss_rule(gauss_order);
}

Assembly::~Assembly() = default;

template <class Real>
void Assembly::apply(Field<const Real> input, Field<Real> output, Index samples, bool transposed, int part,
                     int parts) const {
  const detail::cpu::StridedAssembly<Real> call{
      state_->tiles,
      state_->couplings<Real>(transposed),
      transposed,
      samples,
      {input.values, input.strides[0], input.strides[1], input.strides[2]},
      {output.values, output.strides[0], output.strides[1], output.strides[2]}};
  assemble_part(call, part, parts);
}

template void Assembly::apply(Field<const float>, Field<float>, Index, bool, int, int) const;
template void Assembly::apply(Field<const double>, Field<double>, Index, bool, int, int) const;

}  // namespace fempinn::host
