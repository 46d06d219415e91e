// Solves classical problems whose answers are known, prints two tables, and fails if a figure is off.
// docs/verification.md describes each problem.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numbers>
#include <string>

#include <fempinn/fempinn.hpp>
#include <fempinn/tensors.hpp>

namespace {

using fempinn::ElementKind;
using fempinn::Index;
using Vector = std::array<double, 3>;
using Stress = std::array<double, 6>;
using Cells = std::array<Index, 3>;
using VectorField = std::function<Vector(const Vector&)>;

constexpr double pi = std::numbers::pi;
constexpr std::array all_elements{ElementKind::full, ElementKind::bbar, ElementKind::incompatible,
                                  ElementKind::enhanced};
enum Axis { x, y, z };

using Solution = fempinn::Results::Sample;

struct Elasticity {
  double young, poisson;

  /// Twice the energy density of a stress.
  double energy(const Stress& s) const {
    double squares = 0;
    for (int k = 0; k < 6; ++k) squares += (k < 3 ? 1 : 2) * s[k] * s[k];
    return ((1 + poisson) * squares - poisson * std::pow(s[0] + s[1] + s[2], 2)) / young;
  }
};

/// A mesh of the unit cube, mapped to the shape of a part. Supports and loads are placed by where they were on the
/// cube.
class Part {
 public:
  Part(fempinn::Mesh cube, const Elasticity& material, const VectorField& shape)
      : material_(material), cube_(cube.nodes), fixed_(cube_.size()), prescribed_(cube_.size()), forces_(cube_.size()) {
    for (Index node = 0; node < cube.node_count(); ++node) {
      std::ranges::copy(shape(on_cube(node)), &cube.nodes[3 * node]);
    }
    mesh_ = std::move(cube);
  }
  Part(const Cells& cells, const Elasticity& material, const VectorField& shape)
      : Part(fempinn::block_mesh(cells, {1, 1, 1}), material, shape) {}

  const Elasticity& material() const { return material_; }
  Index nodes() const { return mesh_.node_count(); }
  Vector on_cube(Index node) const { return {cube_[3 * node], cube_[3 * node + 1], cube_[3 * node + 2]}; }
  Vector position(Index node) const {
    return {mesh_.nodes[3 * node], mesh_.nodes[3 * node + 1], mesh_.nodes[3 * node + 2]};
  }

  Index node_at(const Vector& place) const {
    Index node = 0;
    while (on_cube(node) != place) ++node;
    return node;
  }

  void hold(Axis component, const std::function<bool(const Vector&)>& where) {
    for (Index node = 0; node < nodes(); ++node) fixed_[3 * node + component] |= where(on_cube(node));
  }

  void hold_face(Axis component, int axis, double side) {
    hold(component, [=](const Vector& place) { return place[axis] == side; });
  }

  void displace_surface(const VectorField& displacement) {
    for (int k = 0; k < 18; ++k) hold_face(static_cast<Axis>(k % 3), k / 3 % 3, k < 9 ? 0 : 1);
    for (Index k = 0; k < 3 * nodes(); ++k) prescribed_[k] = fixed_[k] ? displacement(position(k / 3))[k % 3] : 0;
  }

  void add_force(Index node, const Vector& force) {
    for (int k = 0; k < 3; ++k) forces_[3 * node + k] += force[k];
  }

  /// The consistent nodal forces of a stress's traction on one plane or ruled face of the cube.
  void load_face(int axis, double side, const Stress& s) {
    constexpr int faces[3][4] = {{0, 3, 7, 4}, {0, 4, 5, 1}, {0, 1, 2, 3}};
    constexpr int opposite[3][4] = {{1, 2, 6, 5}, {3, 7, 6, 2}, {4, 5, 6, 7}};
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      const auto node = [&](int k) {
        return mesh_.elements[8 * element + (side == 0 ? faces : opposite)[axis][k % 4]];
      };
      if (on_cube(node(0))[axis] != side) continue;
      for (int corner = 0; corner < 4; ++corner) {
        // The area vector is linear over a bilinear face, so this mean of its corner values is the exact integral.
        const Vector here = position(node(corner)), next = position(node(corner + 1)),
                     last = position(node(corner + 3));
        Vector n;
        for (int k = 0; k < 3; ++k) {
          const int i = (k + 1) % 3, j = (k + 2) % 3;
          n[k] =
              (2 * side - 1) * ((next[i] - here[i]) * (last[j] - here[j]) - (next[j] - here[j]) * (last[i] - here[i]));
        }
        for (int k = 0; k < 4; ++k) {
          const double share = std::array{4, 2, 1, 2}[k] / 36.0;
          add_force(node(corner + k), {share * (s[0] * n[0] + s[3] * n[1] + s[5] * n[2]),
                                       share * (s[3] * n[0] + s[1] * n[1] + s[4] * n[2]),
                                       share * (s[5] * n[0] + s[4] * n[1] + s[2] * n[2])});
        }
      }
    }
  }

  Solution solve(ElementKind element) const {
    fempinn::Case problem{.mesh = mesh_, .fixed = fixed_};
    problem.young = fempinn::SampleField(std::vector(mesh_.element_count(), material_.young));
    problem.poisson.assign(mesh_.element_count(), material_.poisson);
    problem.prescribed = fempinn::SampleField(prescribed_);
    problem.forces = fempinn::SampleField(forces_);
    problem.settings.element = element;
    problem.settings.device = fempinn::Device::cpu;
    fempinn::Results results;
    fempinn::solve(problem, results);
    return results.samples[0];
  }

  /// The elements' volumes [E], and their own stresses at their corners [E, 8, 6].
  std::array<std::vector<double>, 2> volumes_and_stresses(ElementKind element, const Solution& solution) const {
    using namespace fempinn;
    Engine engine(open_backend({.device = Device::cpu}));
    const Body body(engine, mesh_, {element}, std::span(&material_.poisson, 1));
    const auto variable = [&](const Shape& shape) { return engine.variable("", Role::data, shape, DType::float64); };
    const Variable u = variable({1, nodes(), 3}), volumes = variable({1, body.element_count()});
    const Variable stresses = variable({1, body.element_count(), 8, 6});
    u.write(solution.displacement);
    engine.step([&](Tape& tape) {
      tape.assign(volumes, body.volumes(tape, DType::float64));
      tape.assign(stresses, material_.young * corner_stress(body, tape.read(u)));
    });
    return {volumes.values(), stresses.values()};
  }

 private:
  Elasticity material_;
  fempinn::Mesh mesh_;
  std::vector<double> cube_;
  std::vector<std::uint8_t> fixed_;
  std::vector<double> prescribed_, forces_;
};

class Table {
 public:
  Table() { std::puts("| Problem | Element | Computed | Known | Off by | Allowed |\n|---|---|--:|--:|--:|--:|"); }

  /// Without a tolerance the row is only for comparison.
  void add(const std::string& problem, ElementKind element, double computed, double known, double tolerance = 0) {
    const double off = computed / known - 1;
    const bool passes = tolerance == 0 || std::abs(off) <= tolerance;
    std::printf("| %s | `%s` | %.5g | %.5g | %+.3g%% | ", problem.c_str(), name_of(element), computed, known,
                100 * off);
    if (tolerance > 0) std::printf("%g%% %s", 100 * tolerance, passes ? "" : "FAILED ");
    std::puts("|");
    passed_ = passed_ && passes;
  }

  bool passed() const { return passed_; }

 private:
  bool passed_ = true;
};

std::string named(const char* problem, const Cells& cells) {
  return problem + (", " + std::to_string(cells[0])) + "x" + std::to_string(cells[1]) + "x" + std::to_string(cells[2]);
}

/// MacNeal and Harder's patch: a distorted element inside a cube, and six more between their faces.
void patch_test(Table& table) {
  fempinn::Mesh cube;
  cube.nodes = {.249, .342, .192, .826, .288, .288, .850, .649, .263, .273, .750, .230, .320, .186, .643, .677,
                .305, .683, .788, .693, .644, .165, .745, .702, 0,    0,    0,    1,    0,    0,    1,    1,
                0,    0,    1,    0,    0,    0,    1,    1,    0,    1,    1,    1,    1,    0,    1,    1};
  cube.elements = {0, 1, 2, 3, 4, 5, 6, 7};
  for (const std::array face :
       {std::array{0, 3, 2, 1}, {4, 5, 6, 7}, {0, 1, 5, 4}, {1, 2, 6, 5}, {2, 3, 7, 6}, {3, 0, 4, 7}}) {
    for (int corner = 0; corner < 8; ++corner) cube.elements.push_back(face[corner % 4] + (corner < 4 ? 0 : 8));
  }
  Part patch(cube, {1e6, 0.25}, std::identity{});
  patch.displace_surface([](const Vector& p) {
    const double sum = p[x] + p[y] + p[z];
    return Vector{5e-4 * (sum + p[x]), 5e-4 * (sum + p[y]), 5e-4 * (sum + p[z])};
  });
  for (const ElementKind element : all_elements) {
    const std::vector<double> stress = patch.solve(element).stress;
    double worst = 1;
    for (std::size_t k = 0; k < stress.size(); ++k) {
      const double ratio = stress[k] / (k % 6 < 3 ? 2000 : 400);
      if (!(std::abs(ratio - 1) <= std::abs(worst - 1))) worst = ratio;
    }
    table.add("Patch test: worst stress over the exact one", element, worst, 1, 1e-7);
  }
}

Part beam(const Cells& cells, Axis load) {
  Part part(cells, {1e7, 0.3}, [](const Vector& p) { return Vector{6 * p[0], 0.2 * p[1], 0.1 * p[2]}; });
  for (const Axis component : {x, y, z}) part.hold_face(component, 0, 0);
  part.load_face(0, 1, {0, 0, 0, load == y ? 50.0 : 0, 0, load == z ? 50.0 : 0});
  return part;
}

void cantilever(Table& table) {
  for (const Axis axis : {y, z}) {
    const Part part = beam({6, 1, 1}, axis);
    for (const ElementKind element : {ElementKind::full, ElementKind::incompatible, ElementKind::enhanced}) {
      const double tip = part.solve(element).displacement[3 * part.node_at({1, 0, 0}) + axis];
      table.add(axis == y ? "Cantilever: tip deflection, in plane" : "Cantilever: tip deflection, out of plane",
                element, tip, axis == y ? 0.1081 : 0.4321, element == ElementKind::full ? 0 : 0.04);
    }
  }
}

/// A quarter of a ring in plane strain, with its elements thinnest at the bore.
Part quarter_ring(const Cells& cells, const Elasticity& material, double inner, double outer) {
  Part ring(cells, material, [=](const Vector& p) {
    const double radius = inner * std::pow(outer / inner, p[0] * (0.2 + 0.8 * p[0]));
    return Vector{radius * std::cos(pi / 2 * p[1]), radius * std::sin(pi / 2 * p[1]), p[2]};
  });
  ring.hold_face(y, 1, 0);
  ring.hold_face(x, 1, 1);
  ring.hold(z, [](const Vector&) { return true; });
  return ring;
}

constexpr double bore_radius = 3, rim_radius = 9;

Part pressed_cylinder(const Cells& cells) {
  Part cylinder = quarter_ring(cells, {1000, 0.4999}, bore_radius, rim_radius);
  cylinder.load_face(0, 0, {-1, -1, -1});
  return cylinder;
}

void lame_cylinder(Table& table) {
  const Part cylinder = pressed_cylinder({8, 12, 1});
  const auto [young, poisson] = cylinder.material();
  constexpr double a = bore_radius, b = rim_radius;
  const double exact = a * (1 + poisson) * ((1 - 2 * poisson) * a * a + b * b) / (young * (b * b - a * a));
  for (const ElementKind element : {ElementKind::full, ElementKind::bbar, ElementKind::enhanced}) {
    table.add("Lame's cylinder: bore displacement", element, cylinder.solve(element).displacement[x], exact,
              element == ElementKind::full ? 0 : 0.02);
  }
}

Part elliptic_plate(const Cells& cells) {
  Part plate(cells, {210e3, 0.3}, [](const Vector& p) {
    const double out = (1 - std::cos(pi * p[0])) / 2, angle = pi / 2 * p[1] * (0.25 + 0.75 * p[1]);  // Finest at D.
    return Vector{(2 + 1.25 * out) * std::cos(angle), (1 + 1.75 * out) * std::sin(angle), -0.3 * std::cos(pi * p[2])};
  });
  plate.hold_face(y, 1, 0);
  plate.hold_face(x, 1, 1);
  plate.hold_face(x, 0, 1);
  plate.hold_face(y, 0, 1);
  plate.hold(z, [](const Vector& p) { return p[0] == 1 && p[2] == 0.5; });
  plate.load_face(2, 1, {-1, -1, -1});
  return plate;
}

void nafems_le10(Table& table) {
  for (const Index level : {1, 2, 4, 8}) {
    const Cells cells{6 * level, 5 * level, 2 * level};
    const Part plate = elliptic_plate(cells);
    const double stress = plate.solve(ElementKind::enhanced).stress[6 * plate.node_at({0, 0, 1}) + y];
    table.add(named("NAFEMS LE10: stress at D", cells), ElementKind::enhanced, stress, -5.38, level == 8 ? 0.01 : 0);
  }
}

Part holed_plate(const Cells& cells) {
  Part plate = quarter_ring(cells, {1000, 0.3}, 1, 50);
  plate.load_face(0, 1, {1});
  return plate;
}

void kirsch_hole(Table& table) {
  for (const Index level : {1, 2, 4}) {
    const Cells cells{16 * level, 8 * level, 1};
    const Part plate = holed_plate(cells);
    const double stress = plate.solve(ElementKind::full).stress[6 * plate.node_at({0, 1, 0}) + x];
    table.add(named("Kirsch's hole: stress concentration", cells), ElementKind::full, stress, 3, level == 4 ? 0.01 : 0);
  }
}

/// The manufactured solution is u = a sin(k . x).
constexpr Vector wave_amplitude{1, -0.5, 0.8}, wave_vector{2, 1.5, 2.5};

double dot(const Vector& u, const Vector& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; }

Vector wave(const Vector& p, const Vector& amplitude = wave_amplitude) {
  const double height = std::sin(dot(wave_vector, p));
  return {amplitude[0] * height, amplitude[1] * height, amplitude[2] * height};
}

Part warped_cube(const Cells& cells) {
  constexpr double lambda = 0.4, mu = 0.4;
  // Three shears keep volumes, so each inner node carries the body force of one cell.
  Part cube(cells, {1, 0.25}, [](Vector p) {
    for (int axis = 0; axis < 3; ++axis) p[axis] += 0.1 * std::sin(pi * p[(axis + 1) % 3]);
    return p;
  });
  const Vector &a = wave_amplitude, &k = wave_vector;
  const auto count = static_cast<double>(cells[0] * cells[1] * cells[2]);
  Vector force;
  for (int i = 0; i < 3; ++i) force[i] = (mu * dot(k, k) * a[i] + (lambda + mu) * dot(a, k) * k[i]) / count;
  for (Index node = 0; node < cube.nodes(); ++node) cube.add_force(node, wave(cube.position(node), force));
  cube.displace_surface([](const Vector& p) { return wave(p); });
  return cube;
}

/// The root-mean-square nodal error, with n cells a side.
double manufactured_error(ElementKind element, Index n) {
  const Part cube = warped_cube({n, n, n});
  const std::vector<double> u = cube.solve(element).displacement;
  double squares = 0;
  for (Index i = 0; i < 3 * cube.nodes(); ++i) squares += std::pow(u[i] - wave(cube.position(i / 3))[i % 3], 2);
  return std::sqrt(squares / std::pow(n, 3));
}

void manufactured_solution(Table& table) {
  for (const ElementKind element : all_elements) {
    const double order = std::log2(manufactured_error(element, 8) / manufactured_error(element, 16));
    table.add("Manufactured solution: order of convergence", element, order, 2, 0.05);
  }
}

/// Interpolates the corner stresses [E, 8, 6] of a mesh of the unit cube at a place in that cube.
Stress stress_at(const Cells& cells, const std::vector<double>& corner_stress, const Vector& place) {
  constexpr int corners[8][3] = {{0, 0, 0}, {1, 0, 0}, {1, 1, 0}, {0, 1, 0},
                                 {0, 0, 1}, {1, 0, 1}, {1, 1, 1}, {0, 1, 1}};
  Index element = 0;
  Vector within;
  for (int axis = 0; axis < 3; ++axis) {
    double cell = 0;
    within[axis] = std::modf(place[axis] * static_cast<double>(cells[axis]), &cell);
    element = element * cells[axis] + static_cast<Index>(cell);
  }
  Stress stress{};
  for (int corner = 0; corner < 8; ++corner) {
    double weight = 1;
    for (int axis = 0; axis < 3; ++axis) weight *= corners[corner][axis] == 1 ? within[axis] : 1 - within[axis];
    for (int k = 0; k < 6; ++k) stress[k] += weight * corner_stress[48 * element + Index{6} * corner + k];
  }
  return stress;
}

/// Compares the estimate of each element's discretisation error with its distance from a much finer mesh's solution.
bool check_estimates(const char* name, const std::function<Part(const Cells&)>& make, const Cells& cells,
                     const Cells& fine_cells) {
  const Part coarse = make(cells), fine = make(fine_cells);
  const Solution reference = fine.solve(ElementKind::enhanced);
  const std::vector<double> volumes = fine.volumes_and_stresses(ElementKind::enhanced, reference)[0];
  const std::vector<std::int32_t> fine_corners = fempinn::block_mesh(fine_cells, {1, 1, 1}).elements;

  bool passed = true;
  for (const ElementKind element : {ElementKind::enhanced, ElementKind::full}) {
    const Solution solution = coarse.solve(element);
    const std::vector<double> stresses = coarse.volumes_and_stresses(element, solution)[1];
    double error = 0, size = 0;
    for (Index cell = 0; cell < std::ssize(volumes); ++cell) {
      const Vector low = fine.on_cube(fine_corners[8 * cell]), high = fine.on_cube(fine_corners[8 * cell + 6]);
      Stress gap = stress_at(cells, stresses, {(low[x] + high[x]) / 2, (low[y] + high[y]) / 2, (low[z] + high[z]) / 2});
      for (int k = 0; k < 6; ++k) gap[k] -= reference.element_stress[6 * cell + k];
      error += volumes[cell] * fine.material().energy(gap);
      size += 2 * reference.element_energy[cell];
    }
    const double truth = std::sqrt(error / size), estimate = solution.discretization_estimate.value_or(0);
    const bool is_close = estimate >= truth / 2 && estimate <= 2 * truth;
    std::printf("| %s | `%s` | %.3g%% | %.3g%% | %.2f %s|\n", named(name, cells).c_str(), name_of(element),
                100 * estimate, 100 * truth, estimate / truth, is_close ? "" : "FAILED ");
    passed = passed && is_close;
  }
  return passed;
}

bool discretization_estimates() {
  std::puts("\n| Problem | Element | Estimate | True error | Ratio |\n|---|---|--:|--:|--:|");
  const auto in_plane = [](const Cells& cells) { return beam(cells, y); };
  const auto out_of_plane = [](const Cells& cells) { return beam(cells, z); };
  const std::array passed{check_estimates("Cantilever, in plane", in_plane, {6, 1, 1}, {96, 8, 4}),
                          check_estimates("Cantilever, out of plane", out_of_plane, {6, 1, 1}, {96, 4, 8}),
                          check_estimates("Lame's cylinder", pressed_cylinder, {8, 12, 1}, {48, 72, 1}),
                          check_estimates("NAFEMS LE10", elliptic_plate, {6, 5, 2}, {24, 20, 8}),
                          check_estimates("NAFEMS LE10", elliptic_plate, {12, 10, 4}, {36, 30, 12}),
                          check_estimates("Kirsch's hole", holed_plate, {16, 8, 1}, {96, 48, 1}),
                          check_estimates("Manufactured solution", warped_cube, {4, 4, 4}, {16, 16, 16}),
                          check_estimates("Manufactured solution", warped_cube, {8, 8, 8}, {24, 24, 24})};
  return std::ranges::count(passed, false) == 0;
}

}  // namespace

int main() try {
  Table table;
  for (const auto verify : {patch_test, cantilever, lame_cylinder, nafems_le10, kirsch_hole, manufactured_solution}) {
    verify(table);
  }
  return discretization_estimates() && table.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "verification: %s\n", error.what());
  return 1;
}
