#include <fempinn/api/example_cases.hpp>

#include <algorithm>
#include <cmath>
#include <memory>

#include <fempinn/api/inclusion_example.hpp>
#include <fempinn/case/random_field.hpp>
#include <fempinn/core/fail.hpp>
#include <fempinn/core/limits.hpp>
#include <fempinn/core/spelling.hpp>
#include <fempinn/mesh/cells/trilinear.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/physics/laws/neo_hookean.hpp>

namespace fempinn {
namespace {

using detail::RandomField;
using detail::sample_random;

constexpr double steel_young = 210e9;
enum ExampleStream : std::uint64_t { stiffness_stream, load_stream, input_stream, law_stream, mesh_stream };

/// A block of cubes, 1 across its thinnest side.
struct ExampleBlock {
  explicit ExampleBlock(const std::array<Index, 3>& cells)
      : spacing(1 / static_cast<double>(*std::min_element(cells.begin(), cells.end()))),
        length(spacing * static_cast<double>(cells[0])),
        mesh(block_mesh(cells,
                        {length, spacing * static_cast<double>(cells[1]), spacing * static_cast<double>(cells[2])})) {}

  bool is_at(Index node, double x) const { return std::abs(mesh.nodes[3 * node] - x) < spacing / 2; }

  double spacing;
  double length;  ///< Along x.
  Mesh mesh;
};

void fix_example_face(const ExampleBlock& block, double x, Case& problem) {
  problem.fixed.resize(block.mesh.nodes.size());
  for (Index node = 0; node < block.mesh.node_count(); ++node) {
    if (block.is_at(node, x)) std::fill_n(problem.fixed.begin() + 3 * node, 3, 1);
  }
}

Case clamped_example_beam(const ExampleBlock& block, const ExampleOptions& options, double modulus) {
  Case problem{.mesh = block.mesh};
  fix_example_face(block, 0, problem);
  problem.poisson.assign(block.mesh.element_count(), 0.3);
  problem.young = {options.samples, block.mesh.element_count(),
                   [options, modulus, length = block.length, centres = detail::centroids(block.mesh)](
                       Index sample, std::span<double> young) {
                     Random random = sample_random(options.seed, sample, stiffness_stream);
                     std::fill(young.begin(), young.end(), modulus);
                     detail::vary_stiffness(random, centres, length, options.contrast, young);
                   }};
  return problem;
}

/// The forces are about `strain` times those that would stretch the beam to twice its length.
Case loaded_example_beam(const ExampleOptions& options, double strain, double young) {
  const auto block = std::make_shared<const ExampleBlock>(options.cells);
  Case problem = clamped_example_beam(*block, options, young);
  problem.forces = {options.samples, 3 * block->mesh.node_count(),
                    [options, strain, young, block, volumes = detail::nodal_volumes(block->mesh)](
                        Index sample, std::span<double> forces) {
                      Random random = sample_random(options.seed, sample, load_stream);
                      const double density = strain * young / block->length;
                      for (int axis = 0; axis < 3; ++axis) {
                        const RandomField field(random, block->length);
                        for (Index node = 0; node < block->mesh.node_count(); ++node) {
                          const double* at = &block->mesh.nodes[3 * node];
                          const bool loaded = at[0] > (block->length + block->spacing / 2) / 2;
                          forces[3 * node + axis] = loaded ? density * volumes[node] * field(at) : 0;
                        }
                      }
                    }};
  return problem;
}

Case cantilever_example(const ExampleOptions& options) { return loaded_example_beam(options, 1e-5, steel_young); }

Case rubber_example(const ExampleOptions& options) {
  Case problem = loaded_example_beam(options, 1e-2, 2e6);
  problem.material = NeoHookean{};
  problem.settings.stages = 3;
  return problem;
}

Case bent_example(const ExampleOptions& options) {
  const auto block = std::make_shared<const ExampleBlock>(options.cells);
  Case problem = clamped_example_beam(*block, options, steel_young);
  fix_example_face(*block, block->length, problem);
  problem.prescribed = {options.samples, 3 * block->mesh.node_count(),
                        [options, block](Index sample, std::span<double> u) {
                          Random random = sample_random(options.seed, sample, load_stream);
                          const std::array tip{random.normal(), random.normal(), random.normal()};
                          for (Index i = 0; i < std::ssize(u); ++i) {
                            u[i] = block->is_at(i / 3, block->length) ? 1e-3 * tip[i % 3] : 0;
                          }
                        }};
  return problem;
}

/// The integral of B^T stress, for stress [N, 6] and forces [N, 3].
void assemble_example_forces(const Mesh& mesh, std::span<const double> stress, std::span<double> forces) {
  using Corners = detail::Octet<detail::Vec3<double>>;
  const detail::Quadrature<double> quadrature(2);
  std::fill(forces.begin(), forces.end(), 0);
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const std::int32_t* nodes = &mesh.elements[8 * element];
    Corners shape, work{};
    detail::Octet<detail::Voigt<double>> field;
    for (int corner = 0; corner < 8; ++corner) {
      std::copy_n(&mesh.nodes[3 * Index{nodes[corner]}], 3, shape[corner].values);
      std::copy_n(&stress[6 * Index{nodes[corner]}], 6, field[corner].values);
    }
    shape = to_modes(shape);
    field = to_modes(field);
    for (const auto& point : quadrature) {
      const detail::Voigt<double> sigma = interpolate(field, point.at);
      detail::Triad<double> flux = frame_at(shape, point.at).normals;
      for (auto& normal : flux.values) normal = point.weight * traction(sigma, normal);
      add_gradient(work, point.at, flux);
    }
    const Corners at_corners = to_corners(work);
    for (int corner = 0; corner < 8; ++corner) {
      for (int i = 0; i < 3; ++i) forces[3 * Index{nodes[corner]} + i] += at_corners[corner][i];
    }
  }
}

Case equilibrium_example(const ExampleOptions& options) {
  constexpr Index channels = 4;
  const auto block = std::make_shared<ExampleBlock>(options.cells);
  Random distortion = sample_random(options.seed, 0, mesh_stream);
  for (double& coordinate : block->mesh.nodes) coordinate += block->spacing * distortion.uniform(-0.15, 0.15);
  const Index nodes = block->mesh.node_count();

  Case problem{.mesh = block->mesh};
  problem.settings.formulation = Formulation::equilibrium;
  problem.inputs = {options.samples, channels * nodes, [options, block, nodes](Index sample, std::span<double> inputs) {
                      Random random = sample_random(options.seed, sample, input_stream);
                      for (Index channel = 0; channel < channels; ++channel) {
                        const RandomField field(random, block->length);
                        for (Index node = 0; node < nodes; ++node)
                          inputs[channel * nodes + node] = field(&block->mesh.nodes[3 * node]);
                      }
                    }};

  std::array<double, channels * 6> mixing{};
  Random law = sample_random(options.seed, 0, law_stream);
  for (double& weight : mixing) weight = 1e8 * law.normal();
  problem.forces = {options.samples, 3 * nodes,
                    [block, nodes, mixing, source = problem.inputs](Index sample, std::span<double> forces) {
                      std::vector<double> inputs(source.size()), stress(6 * nodes);
                      source.read(sample, inputs);
                      for (Index i = 0; i < source.size(); ++i) {
                        const double response = std::tanh(inputs[i]);
                        for (Index k = 0; k < 6; ++k) stress[i % nodes * 6 + k] += response * mixing[i / nodes * 6 + k];
                      }
                      assemble_example_forces(block->mesh, stress, forces);
                    }};
  return problem;
}

struct ExampleRow {
  const char* name;
  const char* summary;
  Case (*make)(const ExampleOptions&);
  ExampleOptions usual{};
  /// The approximate memory, for each node, that making and writing the case takes.
  double node_bytes = 256;
  double node_bytes_per_sample = 0;
};

constexpr std::array<ExampleRow, 5> example_table{{
    {"cantilever", "A clamped steel beam; every sample has its own stiffness field and loads", cantilever_example},
    {"bent", "The same beam with no forces, and its tip displaced", bent_example},
    {"rubber", "The cantilever in neo-Hookean rubber, bent far beyond the linear range", rubber_example},
    {"equilibrium", "No material: the forces of a stress that is a function of four input fields", equilibrium_example},
    {"inclusion",
     "Noisy displacements of a soft block that hides a stiff sphere, to find the moduli from",
     detail::inclusion_example,
     {.cells = {12, 12, 12}, .samples = 3, .contrast = 5},
     2000,  // It solves for its samples, and keeps them.
     64},
}};

void check_example_options(const ExampleRow& row, const ExampleOptions& options) {
  double nodes = 1;
  for (const Index cells : options.cells) {
    if (cells < 1) detail::refuse("cells must be at least 1 along each axis, not {}", cells);
    nodes *= static_cast<double>(cells) + 1;
  }
  if (nodes > detail::limits::mesh_items) {
    detail::refuse("these cells make {:g} nodes, and the limit is {}", nodes, detail::limits::mesh_items);
  }
  if (options.samples < 1) detail::refuse("samples must be at least 1, not {}", options.samples);
  detail::check_sample_count(options.samples, 3 * static_cast<Index>(nodes), "the example");
  const double node_bytes = row.node_bytes + row.node_bytes_per_sample * static_cast<double>(options.samples);
  detail::require_memory(nodes * node_bytes, fmt::format("the example, with {:g} nodes,", nodes));
  if (!(options.contrast >= 1 && std::isfinite(options.contrast))) {
    detail::refuse("contrast must be a number from 1 up, not {}", options.contrast);
  }
}

}  // namespace

std::vector<ExampleDescription> list_examples() {
  std::vector<ExampleDescription> descriptions;
  descriptions.reserve(example_table.size());
  for (const ExampleRow& row : example_table) descriptions.push_back({row.name, row.summary});
  return descriptions;
}

ExampleOptions usual_example_options(std::string_view name) {
  for (const ExampleRow& row : example_table) {
    if (detail::canonical_name(name) == row.name) return row.usual;
  }
  return {};
}

Case example_case(std::string_view name, const ExampleOptions& options) {
  std::vector<std::string> names;
  for (const ExampleRow& row : example_table) {
    names.emplace_back(row.name);
    if (detail::canonical_name(name) != row.name) continue;
    check_example_options(row, options);
    Case problem = row.make(options);
    problem.name = fmt::format("the example {}", row.name);
    return problem;
  }
  detail::refuse("unknown example '{}'; {}", name, detail::suggestion(name, names));
}

}  // namespace fempinn
