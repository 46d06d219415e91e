// Solves classical problems whose answers are known, prints a table, and fails if a figure is off.
// docs/verification.md describes each problem.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numbers>
#include <string>

#include <fempinn/fempinn.hpp>

namespace {

using fempinn::ElementKind;
using fempinn::Index;
using Vector = std::array<double, 3>;
using Stress = std::array<double, 6>;
using VectorField = std::function<Vector(const Vector&)>;

constexpr double pi = std::numbers::pi;
constexpr std::array all_elements{ElementKind::full, ElementKind::bbar, ElementKind::incompatible};
enum Axis { x, y, z };

struct Solution final : fempinn::ResultSink {
  std::vector<double> displacement, stress;

  void add_sample(const fempinn::SampleResult& result) override {
    displacement.assign(result.displacement.begin(), result.displacement.end());
    stress.assign(result.stress.begin(), result.stress.end());
  }
};

/// A mesh of the unit cube, mapped to the shape of a part. Supports and loads are placed by where they were on the
/// cube.
class Part {
 public:
  Part(fempinn::Mesh cube, const VectorField& shape)
      : cube_(cube.nodes), fixed_(cube_.size()), prescribed_(cube_.size()), forces_(cube_.size()) {
    for (Index node = 0; node < cube.node_count(); ++node) {
      std::ranges::copy(shape(on_cube(node)), &cube.nodes[3 * node]);
    }
    mesh_ = std::move(cube);
  }
  Part(const std::array<Index, 3>& cells, const VectorField& shape)
      : Part(fempinn::block_mesh(cells, {1, 1, 1}), shape) {}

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

  Solution solve(ElementKind element, double young, double poisson) const {
    fempinn::Case problem{.mesh = mesh_, .fixed = fixed_};
    problem.young = fempinn::SampleField(std::vector(mesh_.element_count(), young));
    problem.poisson.assign(mesh_.element_count(), poisson);
    problem.prescribed = fempinn::SampleField(prescribed_);
    problem.forces = fempinn::SampleField(forces_);
    problem.settings.element = element;
    problem.settings.device = fempinn::Device::cpu;
    Solution solution;
    fempinn::solve(problem, solution);
    return solution;
  }

 private:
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

std::string named(const char* problem, const std::array<Index, 3>& cells) {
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
  Part patch(cube, std::identity{});
  patch.displace_surface([](const Vector& p) {
    const double sum = p[x] + p[y] + p[z];
    return Vector{5e-4 * (sum + p[x]), 5e-4 * (sum + p[y]), 5e-4 * (sum + p[z])};
  });
  for (const ElementKind element : all_elements) {
    const std::vector<double> stress = patch.solve(element, 1e6, 0.25).stress;
    double worst = 1;
    for (std::size_t k = 0; k < stress.size(); ++k) {
      const double ratio = stress[k] / (k % 6 < 3 ? 2000 : 400);
      if (!(std::abs(ratio - 1) <= std::abs(worst - 1))) worst = ratio;
    }
    table.add("Patch test: worst stress over the exact one", element, worst, 1, 1e-7);
  }
}

void cantilever(Table& table) {
  for (const Axis axis : {y, z}) {
    Part beam({6, 1, 1}, [](const Vector& p) { return Vector{6 * p[0], 0.2 * p[1], 0.1 * p[2]}; });
    for (const Axis component : {x, y, z}) beam.hold_face(component, 0, 0);
    beam.load_face(0, 1, {0, 0, 0, axis == y ? 50.0 : 0, 0, axis == z ? 50.0 : 0});
    for (const ElementKind element : {ElementKind::full, ElementKind::incompatible}) {
      const double tip = beam.solve(element, 1e7, 0.3).displacement[3 * beam.node_at({1, 0, 0}) + axis];
      table.add(axis == y ? "Cantilever: tip deflection, in plane" : "Cantilever: tip deflection, out of plane",
                element, tip, axis == y ? 0.1081 : 0.4321, element == ElementKind::incompatible ? 0.04 : 0);
    }
  }
}

/// A quarter of a ring in plane strain, with its elements thinnest at the bore.
Part quarter_ring(const std::array<Index, 3>& cells, double inner, double outer) {
  Part ring(cells, [=](const Vector& p) {
    const double radius = inner * std::pow(outer / inner, p[0] * (0.2 + 0.8 * p[0]));
    return Vector{radius * std::cos(pi / 2 * p[1]), radius * std::sin(pi / 2 * p[1]), p[2]};
  });
  ring.hold_face(y, 1, 0);
  ring.hold_face(x, 1, 1);
  ring.hold(z, [](const Vector&) { return true; });
  return ring;
}

void lame_cylinder(Table& table) {
  constexpr double a = 3, b = 9, young = 1000, poisson = 0.4999;
  constexpr double exact = a * (1 + poisson) * ((1 - 2 * poisson) * a * a + b * b) / (young * (b * b - a * a));
  Part cylinder = quarter_ring({8, 12, 1}, a, b);
  cylinder.load_face(0, 0, {-1, -1, -1});
  for (const ElementKind element : {ElementKind::full, ElementKind::bbar}) {
    table.add("Lame's cylinder: bore displacement", element, cylinder.solve(element, young, poisson).displacement[x],
              exact, element == ElementKind::bbar ? 0.02 : 0);
  }
}

void nafems_le10(Table& table) {
  for (const Index level : {1, 2, 4, 8}) {
    const std::array<Index, 3> cells{6 * level, 5 * level, 2 * level};
    Part plate(cells, [](const Vector& p) {
      const double out = (1 - std::cos(pi * p[0])) / 2, angle = pi / 2 * p[1] * (0.25 + 0.75 * p[1]);  // Finest at D.
      return Vector{(2 + 1.25 * out) * std::cos(angle), (1 + 1.75 * out) * std::sin(angle), -0.3 * std::cos(pi * p[2])};
    });
    plate.hold_face(y, 1, 0);
    plate.hold_face(x, 1, 1);
    plate.hold_face(x, 0, 1);
    plate.hold_face(y, 0, 1);
    plate.hold(z, [](const Vector& p) { return p[0] == 1 && p[2] == 0.5; });
    plate.load_face(2, 1, {-1, -1, -1});
    const double stress = plate.solve(ElementKind::incompatible, 210e3, 0.3).stress[6 * plate.node_at({0, 0, 1}) + y];
    table.add(named("NAFEMS LE10: stress at D", cells), ElementKind::incompatible, stress, -5.38,
              level == 8 ? 0.01 : 0);
  }
}

void kirsch_hole(Table& table) {
  for (const Index level : {1, 2, 4}) {
    const std::array<Index, 3> cells{16 * level, 8 * level, 1};
    Part plate = quarter_ring(cells, 1, 50);
    plate.load_face(0, 1, {1});
    const double stress = plate.solve(ElementKind::full, 1000, 0.3).stress[6 * plate.node_at({0, 1, 0}) + x];
    table.add(named("Kirsch's hole: stress concentration", cells), ElementKind::full, stress, 3, level == 4 ? 0.01 : 0);
  }
}

/// The root-mean-square nodal error for u = a sin(k . x), on a warped cube with n cells a side.
double manufactured_error(ElementKind element, Index n) {
  constexpr Vector a{1, -0.5, 0.8}, k{2, 1.5, 2.5};
  constexpr double lambda = 0.4, mu = 0.4;  // Young's modulus 1, Poisson's ratio 1/4.
  const auto dot = [](const Vector& u, const Vector& v) { return u[0] * v[0] + u[1] * v[1] + u[2] * v[2]; };
  const auto wave = [&](const Vector& p, const Vector& amplitude) {
    const double height = std::sin(dot(k, p));
    return Vector{amplitude[0] * height, amplitude[1] * height, amplitude[2] * height};
  };
  // Three shears keep volumes, so each inner node carries the body force of one cell.
  Part cube({n, n, n}, [](Vector p) {
    for (int axis = 0; axis < 3; ++axis) p[axis] += 0.1 * std::sin(pi * p[(axis + 1) % 3]);
    return p;
  });
  Vector force;
  for (int i = 0; i < 3; ++i) force[i] = (mu * dot(k, k) * a[i] + (lambda + mu) * dot(a, k) * k[i]) / std::pow(n, 3);
  for (Index node = 0; node < cube.nodes(); ++node) cube.add_force(node, wave(cube.position(node), force));
  cube.displace_surface([&](const Vector& p) { return wave(p, a); });

  const std::vector<double> u = cube.solve(element, 1, 0.25).displacement;
  double squares = 0;
  for (Index i = 0; i < 3 * cube.nodes(); ++i) squares += std::pow(u[i] - wave(cube.position(i / 3), a)[i % 3], 2);
  return std::sqrt(squares / std::pow(n, 3));
}

void manufactured_solution(Table& table) {
  for (const ElementKind element : all_elements) {
    const double order = std::log2(manufactured_error(element, 8) / manufactured_error(element, 16));
    table.add("Manufactured solution: order of convergence", element, order, 2, 0.05);
  }
}

}  // namespace

int main() try {
  Table table;
  for (const auto verify : {patch_test, cantilever, lame_cylinder, nafems_le10, kirsch_hole, manufactured_solution}) {
    verify(table);
  }
  return table.passed() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "verification: %s\n", error.what());
  return 1;
}
