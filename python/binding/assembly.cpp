#include <atomic>

#include "binding.hpp"

namespace fempinn::python {
namespace {

/// [samples, components, nodes] in float32 or float64, with any strides.
using InputField = nb::ndarray<nb::ro, nb::ndim<3>, nb::device::cpu>;
using OutputField = nb::ndarray<nb::ndim<3>, nb::device::cpu>;

/// This class serves fempinn.torch.internal_force.
class Assembly {
 public:
  Assembly(const Mesh& mesh, int gauss_order) : mesh_(mesh), assembly_(mesh, gauss_order) {}

  void apply(const InputField& input, const OutputField& output, int threads) {
    const auto nodes = static_cast<std::size_t>(mesh_.node_count());
    const bool fits = input.shape(0) == output.shape(0) && input.shape(2) == nodes && output.shape(2) == nodes &&
                      std::min(input.shape(1), output.shape(1)) == 3 && input.shape(1) + output.shape(1) == 9;
    if (fits && input.dtype() == output.dtype()) {
      if (input.dtype() == nb::dtype<float>()) return apply_as<float>(input, output, threads);
      if (input.dtype() == nb::dtype<double>()) return apply_as<double>(input, output, threads);
    }
    throw nb::value_error("the arrays do not suit this assembly");
  }

 private:
  template <class T>
  void apply_as(const InputField& input, const OutputField& output, int threads) {
    const host::Assembly::Field<const T> from{static_cast<const T*>(input.data()),
                                              {input.stride(0), input.stride(1), input.stride(2)}};
    const host::Assembly::Field<T> to{static_cast<T*>(output.data()),
                                      {output.stride(0), output.stride(1), output.stride(2)}};
    std::atomic<bool> out_of_memory = false;
    // OpenMP's threads are PyTorch's own. The threads of another pool would compete with them while they spin.
#pragma omp parallel for num_threads(threads)
    for (int part = 0; part < threads; ++part) {
      try {
        assembly_.apply(from, to, static_cast<Index>(input.shape(0)), input.shape(1) == 3, part, threads);
      } catch (const std::bad_alloc&) {
        out_of_memory = true;
      }
    }
    if (out_of_memory) throw std::bad_alloc();
  }

  const Mesh& mesh_;
  host::Assembly assembly_;
};

}  // namespace

void bind_assembly(nb::module_& module) {
  nb::class_<Assembly>(module, "Assembly")
      .def(nb::init<const Mesh&, int>(), "mesh"_a, "gauss_order"_a, nb::keep_alive<1, 2>())
      .def("apply", &Assembly::apply, "input"_a.noconvert(), "output"_a.noconvert(), "threads"_a,
           nb::call_guard<ReleasedGil>());
}

}  // namespace fempinn::python
