// A network and a loss of one's own: two convolutions give the stress in a bar that is pulled at both ends, and the
// loss asks that it balance the forces and be small. No stress is given as a label.
#include <cstdio>

#include <fempinn/tensors.hpp>

int main() {
  using namespace fempinn;
  const Mesh mesh = block_mesh({6, 2, 2}, {6, 2, 2});
  const Index nodes = mesh.node_count();
  Engine engine(open_backend({.device = Device::cpu}));
  const Body body(engine, mesh);
  const LatticeMap lattice(engine, mesh);

  // A traction of 1 on both ends, shared among the nodes by area.
  std::vector<double> pull(3 * nodes);
  for (Index node = 0; node < nodes; ++node) {
    const double x = mesh.nodes[3 * node], y = mesh.nodes[3 * node + 1], z = mesh.nodes[3 * node + 2];
    if (x == 0 || x == 6) pull[3 * node] = (x == 0 ? -1 : 1) * (y == 1 ? 1 : 0.5) * (z == 1 ? 1 : 0.5);
  }
  const Variable forces = engine.variable("forces", Role::data, {1, nodes, 3}, DType::float32);
  const Variable mean_stress = engine.variable("mean stress", Role::data, {6}, DType::float32);
  forces.write(pull);

  Parameters parameters(engine, DType::float32, /*seed=*/0);
  const Convolution hidden(parameters, "hidden", {.inputs = 3, .outputs = 16});
  const Convolution head(parameters, "head", {.inputs = 16, .outputs = 6, .kernel = 1});

  TrainingStep train(engine, parameters.all(), make_adam(engine, parameters.all()), [&](Tape& tape) {
    const Tensor applied = tape.read(forces);
    const Tensor stress = lattice.from_lattice(head(tanh(hidden(lattice.to_lattice(applied)))));  // [1, N, 6]
    tape.assign(mean_stress, mean(stress, {0, 1}));
    return mean(square(internal_force(body, stress) - applied)) + 1e-4 * mean(square(stress));
  });

  std::printf("the arena will take %zu bytes\n", engine.fit().arena_bytes);
  constexpr int steps = 500;
  for (int step = 0; step < steps; ++step) train(0.02 * warmup_decay((step + 0.5) / steps));
  const double axial = mean_stress.item();
  std::printf("mean axial stress %.3f; the exact one is 1\n", axial);
  return std::abs(axial - 1) < 0.05 ? 0 : 1;
}
