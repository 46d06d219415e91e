#include <fempinn/api/device.hpp>

#include <cmath>

#include <fempinn/api/planner.hpp>
#include <fempinn/autodiff/autodiff.hpp>
#include <fempinn/case/setting_ranges.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/cpu/backend.hpp>
#include <fempinn/cuda/backend.hpp>
#include <fempinn/fem/elasticity.hpp>
#include <fempinn/nn/loss.hpp>
#include <fempinn/nn/network.hpp>
#include <fempinn/nn/optimizer.hpp>
#include <fempinn/solve/budget.hpp>

namespace fempinn {
namespace {

struct TrialValues {
  std::string name;
  std::vector<double> values;
};

/// The loss, the gradients and the new weights of one small step that has both assembly and stiffness.
std::vector<TrialValues> trial_step(const std::shared_ptr<Backend>& backend, DType dtype) {
  Mesh mesh = block_mesh({5, 4, 4}, {1.0, 0.9, 0.5});
  mesh.nodes.back() += 0.05;  // Its last block of elements is then not affine, and has other kernels.
  Engine engine(backend);
  const Body body(engine, mesh, {}, std::array{0.3});
  Parameters parameters(engine, dtype, 1);
  const auto network = make_network(parameters, "trial", {.inputs = 4, .outputs = 6, .channels = 8});
  const auto optimizer = make_adam(engine, parameters.all(), {.epsilon = 1e-3});
  Parameters data(engine, dtype, 2);
  const Variable image = data.add("image", {2, 6, 5, 5, 4}, 1);
  const Variable applied = data.add("forces", {2, mesh.node_count(), 3}, 0.1);

  std::vector<Variable> results{engine.variable("loss", Role::data, {}, dtype)};
  for (const Variable& weight : parameters.all()) {
    results.push_back(engine.variable("gradient of " + weight.name(), Role::data, weight.shape(), dtype));
  }
  engine.step([&](Tape& tape) {
    const Tensor stress = reshape((*network)(tape.read(image)), {2, -1, 6});
    const Tensor force = internal_force(body, stress) + stiffness_product(body, 0.1 * slice(stress, 2, 0, 3));
    const Tensor loss = sum(huber_loss(force - tape.read(applied), 0.05));
    tape.backward(loss, parameters.all());
    std::vector<Tensor> gradients;
    for (const Variable& weight : parameters.all()) gradients.push_back(tape.gradient(weight));
    for (std::size_t k = 0; k < results.size(); ++k) tape.assign(results[k], k == 0 ? loss : gradients[k - 1]);
    optimizer->update(gradients, tape.constant(0.01, dtype));
  });

  results.insert(results.end(), parameters.all().begin(), parameters.all().end());
  std::vector<TrialValues> found;
  found.reserve(results.size());
  for (const Variable& result : results) found.push_back({result.name(), result.values()});
  return found;
}

void compare_trial_steps(const std::shared_ptr<Backend>& gpu, DType dtype) {
  const auto found = trial_step(gpu, dtype);
  const auto expected = trial_step(detail::cpu_backend({.threads = 1}), dtype);
  for (std::size_t k = 0; k < found.size(); ++k) {
    double error = 0, norm = 0;
    for (std::size_t i = 0; i < found[k].values.size(); ++i) {
      error = std::hypot(error, found[k].values[i] - expected[k].values[i]);
      norm = std::hypot(norm, expected[k].values[i]);
    }
    if (!(error <= 1e-4 * norm)) {
      detail::fail(Failure::device, "a trial step on the GPU differs from the CPU's by {:.2g} in the {}", error / norm,
                   found[k].name);
    }
  }
}

/// The device to open. A lent stream implies the GPU, and a lent arena needs the settings to name its device.
Device device_for(const Settings& settings, const Resources& resources) {
  static_assert(Resources::arena_alignment == detail::arena_alignment);
  if (const auto excess = reinterpret_cast<std::uintptr_t>(resources.arena.data()) % Resources::arena_alignment) {
    detail::refuse("the arena that was lent must start at a multiple of {} bytes, and is {} past one",
                   Resources::arena_alignment, excess);
  }
  if (resources.cuda_stream) {
    if (settings.device == Device::cpu) detail::refuse("a CUDA stream was lent, but the device is cpu");
    return Device::cuda;
  }
  if (!resources.arena.empty() && settings.device == Device::automatic) {
    detail::refuse(
        "to lend an arena or to ask for its size, the device must be cpu or cuda, to say whose memory it is");
  }
  return settings.device;
}

void warn_of_unused_description(const Settings& settings, const Observer& observer) {
  if (settings.device_description.empty()) return;
  observer.warn("device_description is not used: it serves only to plan for a GPU");
}

}  // namespace

std::shared_ptr<Backend> open_backend(const Settings& settings, const Observer& observer, const Resources& resources) {
  detail::check_ranges(settings);
  const Device device = device_for(settings, resources);
  warn_of_unused_description(settings, observer);
  if (device == Device::cuda || (device == Device::automatic && detail::has_gpu())) {
    try {
      compare_trial_steps(detail::cuda_backend({.tf32 = false, .stream = resources.cuda_stream}), settings.precision);
      return detail::cuda_backend({.tf32 = settings.tf32, .arena = resources.arena, .stream = resources.cuda_stream});
    } catch (const Error& error) {
      if (device == Device::cuda) detail::fail(Failure::device, "cannot use a GPU: {}", error.what());
      observer.warn(fmt::format("using the CPU: {}", error.what()));
    }
  }
  return detail::cpu_backend({.threads = settings.threads, .arena = resources.arena});
}

std::shared_ptr<Backend> detail::open_planner(const Settings& settings, const Observer& observer) {
  if (settings.device != Device::cpu) {
    if (!settings.device_description.empty()) return cuda_planner(settings.device_description, {settings.tf32});
    try {
      return cuda_backend({.tf32 = settings.tf32});
    } catch (const Error& error) {
      if (settings.device == Device::cuda) return cuda_planner({}, {settings.tf32});
      if (has_gpu()) observer.warn(fmt::format("using the CPU: {}", error.what()));
    }
  }
  warn_of_unused_description(settings, observer);
  return cpu_backend({.threads = settings.threads});
}

std::size_t predicted_peak_bytes(const Backend& backend, const MemoryPlan& plan) {
  return detail::MemoryBudget(backend, std::nullopt).peak(plan);
}

std::string describe_device() { return detail::describe_gpu(); }

}  // namespace fempinn
