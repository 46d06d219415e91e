// The native side of fempinn.tape.
#include <bit>

#include "callbacks.hpp"

namespace fempinn::python {
namespace {

using Recorder = nb::typed<nb::callable, void()>;
using Loss = nb::typed<nb::callable, Tensor()>;
using Tensors = std::vector<Tensor>;

std::vector<Index> extents_of(const Shape& shape) { return {shape.begin(), shape.end()}; }

/// An engine, and all that has to live as long as it does.
class TapeEngine {
 public:
  TapeEngine(const SettingTexts& texts, const Warn& warn, std::uintptr_t cuda_stream)
      : settings_(settings_of(texts)),
        engine_(Callbacks(warn).observe([&](const Observer& observer) {
          return open_backend(settings_, observer, {.cuda_stream = std::bit_cast<CUstream_st*>(cuda_stream)});
        }),
                {.workspace_cap = settings_.workspace.value_or(unlimited)}) {}

  Variable variable(const std::string& name, const std::vector<Index>& extents, const std::string& type,
                    bool is_weight) {
    Shape shape;
    for (const Index extent : extents) shape.append(extent);
    const DType dtype = type == "int32" ? DType::int32 : type == "float64" ? DType::float64 : DType::float32;
    return engine_.variable(name, is_weight ? Role::weights : Role::data, shape, dtype);
  }

  std::int64_t record(const std::string& name, const Recorder& body) {
    return static_cast<std::int64_t>(engine_.record(name, [&](Tape& tape) {
      tape_ = &tape;
      body();
    }));
  }

  std::size_t record_step(const std::vector<Variable>& weights, bool is_soap, const Loss& loss) {
    auto optimizer = is_soap ? make_soap(engine_, weights) : make_adam(engine_, weights);
    TrainingStep step(engine_, weights, std::move(optimizer), [&](Tape& tape) {
      tape_ = &tape;
      return nb::cast<Tensor>(loss());
    });
    steps_.push_back(std::move(step));
    return steps_.size() - 1;
  }

  // These three are for a program that is being recorded.
  Tensor read(const Variable& variable) const { return tape_->read(variable); }
  void assign(const Variable& variable, const Tensor& value) const { tape_->assign(variable, value); }
  Tensors gradients(const Tensor& loss, const std::vector<Variable>& variables) const {
    tape_->backward(loss, variables);
    Tensors found;
    found.reserve(variables.size());
    for (const Variable& variable : variables) found.push_back(tape_->gradient(variable));
    return found;
  }

  /// The arena's bytes, the predicted peak, and the calls that are recomputed.
  std::tuple<std::size_t, std::size_t, int> fit(std::optional<std::size_t> budget) {
    const MemoryPlan& plan = engine_.fit(budget.value_or(unlimited));
    return {plan.arena_bytes, predicted_peak_bytes(engine_.backend(), plan), plan.recomputed_calls};
  }

  void bind() { engine_.bind(); }
  void run(std::int64_t program) { engine_.run(static_cast<Program>(program)); }
  double step(std::size_t place, double learning_rate) { return steps_.at(place)(learning_rate); }

  const Mechanics& mechanics(Case problem, const SettingTexts& texts, bool has_reference_solve) {
    problem.settings.threads = settings_.threads;
    problem.settings.precision = settings_.precision;
    for (const auto& [name, text] : texts) problem.settings.set(name, text);
    return *mechanics_.emplace_back(std::make_unique<Mechanics>(engine_, problem, has_reference_solve));
  }

  /// Takes a nodal stress to its forces, or by the transpose three components to six.
  Tensor assemble(const Mesh& mesh, int gauss_order, const Tensor& field) {
    const Body body(engine_, mesh, {.gauss_order = gauss_order});
    return field.shape()[2] == 6 ? internal_force(body, field) : strain_moments(body, field);
  }

 private:
  static Settings settings_of(const SettingTexts& texts) {
    Settings settings;
    for (const auto& [name, text] : texts) settings.set(name, text);
    return settings;
  }

  Settings settings_;
  Engine engine_;
  Tape* tape_ = nullptr;
  std::vector<TrainingStep> steps_;
  std::vector<std::unique_ptr<Mechanics>> mechanics_;
};

template <class T>
void bind_copies(nb::class_<Variable>& variable) {
  using Room = nb::ndarray<T, nb::c_contig, nb::device::cpu>;
  variable
      .def(
          "write",
          [](const Variable& own, const Dense<T>& values) { own.write(std::span(values.data(), values.size())); },
          "values"_a.noconvert())
      .def(
          "read", [](const Variable& own, const Room& values) { own.read(std::span(values.data(), values.size())); },
          "values"_a.noconvert());
}

void bind_mechanics(nb::module_& module) {
  const auto lattice = [](const Mechanics& own, bool is_nodal) -> const LatticeMap& {
    return own.lattice(is_nodal ? Located::at_nodes : Located::in_elements);
  };
  nb::class_<Mechanics>(module, "Mechanics")
      .def("constrain", &Mechanics::constrain)
      .def("reduce", &Mechanics::reduce)
      .def("internal_force", &Mechanics::internal_force)
      .def("strain_energy", &Mechanics::strain_energy)
      .def("stress", &Mechanics::stress)
      .def("element_stress", &Mechanics::element_stress)
      .def("stress_force", &Mechanics::stress_force)
      .def("gradient", &Mechanics::gradient)
      .def("integral", &Mechanics::integral)
      .def("reference_solve", &Mechanics::reference_solve)
      .def("reference_young",
           [](const Mechanics& own, const Tensor& like) { return own.reference_young(like.tape(), like.dtype()); })
      .def("to_lattice",
           [=](const Mechanics& own, const Tensor& x, bool nodal) { return lattice(own, nodal).to_lattice(x); })
      .def("from_lattice",
           [=](const Mechanics& own, const Tensor& x, bool nodal) { return lattice(own, nodal).from_lattice(x); });
}

}  // namespace

void bind_tape(nb::module_& module) {
  using Released = nb::call_guard<ReleasedGil>;
  nb::class_<Tensor>(module, "Tensor")
      .def("shape", [](const Tensor& x) { return extents_of(x.shape()); })
      .def("dtype", [](const Tensor& x) { return name_of(x.dtype()); });
  nb::class_<Variable> variable(module, "Variable");
  variable.def("address", [](const Variable& own) { return std::bit_cast<std::uintptr_t>(own.address()); });
  bind_copies<float>(variable);
  bind_copies<double>(variable);
  bind_copies<std::int32_t>(variable);
  bind_mechanics(module);
  module.def("apply", [](const std::string& name, const Tensors& inputs, const std::vector<double>& numbers) {
    return apply_operation(name, inputs, numbers);
  });
  nb::class_<TapeEngine>(module, "Engine")
      .def(nb::init<const SettingTexts&, const Warn&, std::uintptr_t>())
      .def("variable", &TapeEngine::variable)
      .def("record", &TapeEngine::record)
      .def("record_step", &TapeEngine::record_step)
      .def("read", &TapeEngine::read)
      .def("assign", &TapeEngine::assign)
      .def("gradients", &TapeEngine::gradients)
      .def("mechanics", &TapeEngine::mechanics, nb::rv_policy::reference_internal)
      .def("assemble", &TapeEngine::assemble, nb::keep_alive<1, 2>())
      .def("fit", &TapeEngine::fit, "budget"_a.none(), Released())
      .def("bind", &TapeEngine::bind, Released())
      .def("run", &TapeEngine::run, Released())
      .def("step", &TapeEngine::step, Released());
}

}  // namespace fempinn::python
