#include <set>

#include <support/instruction_sets.hpp>

#include <fempinn/autodiff/loop.hpp>
#include <fempinn/autodiff/make_kernel.hpp>
#include <fempinn/autodiff/primitives.hpp>
#include <fempinn/check/table.hpp>
#include <fempinn/cpu/kernels.hpp>

using namespace fempinn;
using namespace fempinn::detail;

namespace {

/// A CPU back end that shows each kernel to a function, which may replace it.
class InterceptingBackend final : public Backend {
 public:
  using Hook = std::function<void(const KernelRequest&, std::unique_ptr<Kernel>&)>;
  explicit InterceptingBackend(Hook hook) : hook_(std::move(hook)) {}

  std::unique_ptr<Kernel> prepare(const KernelRequest& request) override {
    std::unique_ptr<Kernel> kernel = cpu_->prepare(request);
    hook_(request, kernel);
    return kernel;
  }
  const char* name() const override { return cpu_->name(); }
  std::string description() const override { return cpu_->description(); }
  DeviceMemory memory() const override { return cpu_->memory(); }
  std::size_t used_bytes() const override { return cpu_->used_bytes(); }
  std::shared_ptr<std::byte> allocate(std::size_t bytes) override { return cpu_->allocate(bytes); }
  std::unique_ptr<Executable> bind(std::vector<KernelCall> calls) override { return cpu_->bind(std::move(calls)); }
  void upload(std::span<const std::byte> host, std::byte* device) override { cpu_->upload(host, device); }
  void download(const std::byte* device, std::span<std::byte> host) override { cpu_->download(device, host); }

 private:
  Hook hook_;
  std::shared_ptr<Backend> cpu_ = detail::cpu_backend({.threads = 1});
};

/// The fault that the table finds when the first value of each product of this type and shape is multiplied.
std::string fault_of_planted_error(DType dtype, const Shape& shape, double factor) {
  const auto plant = [=](const KernelRequest& request, std::unique_ptr<Kernel>& kernel) {
    if (request.operation != &matmul_operation || request.output != TensorType{shape, dtype}) return;
    kernel = make_kernel([=, right = std::shared_ptr(std::move(kernel))](const Buffers& buffers) {
      right->run(buffers);
      with_real(dtype, [&](auto real) { *buffers.result<decltype(real)>() *= static_cast<decltype(real)>(factor); });
    });
  };
  const Row row{"product", {{{3, 4}}, {{4, 5}}}, plain([](std::span<const Tensor> x) { return matmul(x[0], x[1]); })};
  return check_row(row, std::make_shared<InterceptingBackend>(plant)).fault;
}

}  // namespace

TEST_CASE("Every row passes on every instruction set") {
  const std::vector<Row> rows = all_rows();
  test::for_each_instruction_set([&](const std::shared_ptr<Backend>& backend) {
    for (const Row& row : rows) {
      INFO(row.name);
      const std::string fault = check_row(row, backend).fault;
      CAPTURE(fault);
      CHECK(fault.empty());
    }
  });
}

TEST_CASE("Every operation and opcode is reached by a row") {
  std::set<const Operation*> operations;
  std::set<Opcode> opcodes;
  const auto backend = std::make_shared<InterceptingBackend>([&](const KernelRequest& request, auto&) {
    operations.insert(request.operation);
    if (request.operation != &loop_operation) return;
    for (int i = 0; i < request.loop->instruction_count; ++i) opcodes.insert(request.loop->instructions[i].opcode);
  });
  std::set<std::string> names;
  for (const Row& row : all_rows()) {
    INFO(row.name);
    CHECK(names.insert(row.name).second);
    evaluate_row(row, backend, DType::float32);
  }
  for (const cpu::KernelEntry& entry : cpu::all_kernels()) {
    INFO(entry.operation->name);
    CHECK(operations.contains(entry.operation));
  }
  for (int opcode = 0; opcode < opcode_count; ++opcode) {
    INFO(name_of(static_cast<Opcode>(opcode)));
    CHECK(opcodes.contains(static_cast<Opcode>(opcode)));
  }
}

TEST_CASE("A wrong kernel is caught") {
  CHECK(fault_of_planted_error(DType::float32, {3, 5}, 1).empty());
  CHECK_THAT(fault_of_planted_error(DType::float32, {3, 5}, 1.01), test::mentions("float32 value"));
  CHECK_THAT(fault_of_planted_error(DType::float32, {3, 5}, NAN), test::mentions("float32 value"));
  CHECK_THAT(fault_of_planted_error(DType::float32, {3, 4}, NAN), test::mentions("float32 gradient"));
  CHECK_THAT(fault_of_planted_error(DType::float32, {4, 5}, 1.01), test::mentions("float32 gradient"));
  CHECK_THAT(fault_of_planted_error(DType::float64, {3, 5}, 1 + 1e-9), test::mentions("float64 value"));
  CHECK_THAT(fault_of_planted_error(DType::float64, {4, 5}, 1 + 1e-9), test::mentions("float64 gradient"));
}

TEST_CASE("A wrong derivative is caught, though every back end shares it") {
  const auto slightly_wrong = [](std::span<const Tensor> x) { return x[0] + x[1] + 1e-4 * detach(x[1]); };
  const Row row{"sum", {{{50}}, {{50}}}, plain(slightly_wrong)};
  CHECK_THAT(check_row(row, detail::cpu_backend({.threads = 1})).fault, test::mentions("finite differences"));
}

TEST_CASE("A row that gives NaN everywhere does not pass") {
  const Row row{"root", {{{50}, -2, -1}}, plain([](std::span<const Tensor> x) { return sqrt(x[0]); })};
  CHECK_THAT(check_row(row, detail::cpu_backend({.threads = 1})).fault, test::mentions("nan"));
}

TEST_CASE("Results have the same bits on any number of threads, and without memory reuse", "[threads]") {
  const auto one = detail::cpu_backend({.threads = 1, .checking = true});
  const auto two = detail::cpu_backend({.threads = 2});
  const auto three = detail::cpu_backend({.threads = 3, .checking = true});
  for (const Row& row : all_rows()) {
    INFO(row.name);
    const RowValues values = evaluate_row(row, one, DType::float32);
    CHECK((evaluate_row(row, two, DType::float32) == values));
    CHECK((evaluate_row(row, three, DType::float32) == values));
    CHECK((evaluate_row(row, one, DType::float32, {.reuse_memory = false}) == values));
  }
}
