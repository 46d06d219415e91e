#include "binding.hpp"

namespace fempinn::python {
namespace {

void raise_in_python(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    const Failure failure = error.failure();
    const char* kind = failure == Failure::input    ? "InputError"
                       : failure == Failure::memory ? "OutOfMemoryError"
                       : failure == Failure::device ? "DeviceError"
                                                    : "ComputationError";
    PyErr_SetObject(nb::module_::import_("fempinn._errors").attr(kind).ptr(), to_text(error.what()).ptr());
  }
}

}  // namespace
}  // namespace fempinn::python

NB_MODULE(_core, module) {
  using namespace fempinn::python;
  nb::set_leak_warnings(false);  // What PyTorch's graphs hold at exit is no fault of the user's.
  nb::register_exception_translator(raise_in_python);
  module.def("version", fempinn::version);
  bind_cases(module);
  bind_cells(module);
  bind_commands(module);
  bind_parametric(module);
  bind_assembly(module);
  bind_samples(module);
  bind_tape(module);
}
