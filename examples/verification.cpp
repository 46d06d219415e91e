// Solves classical problems whose answers are known, prints two tables, and fails if a figure is off.
// Meshes are graded towards the point of interest, because stress on a surface is extrapolated from inside its
// elements. Their cells are counted radially, circumferentially and through the thickness.

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <functional>
#include <numbers>
#include <string>

#include <fempinn/fempinn.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>
#include <fempinn/tensors.hpp>

namespace {

using fempinn::ElementKind;
using fempinn::Index;
using fempinn::detail::Cell;
using fempinn::detail::ElementNodes;
using fempinn::detail::Point;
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

/// A mesh of the unit cube: so many bricks along each axis, each cut into elements with this number of nodes.
struct Grid {
  Cells cells;
  int cell_nodes = 8;

  const Cell& cell() const { return *Cell::with_nodes(cell_nodes); }
  fempinn::Mesh mesh() const {
    const auto linear =
        fempinn::detail::split_hexahedra(fempinn::block_mesh(cells, {1, 1, 1}), std::array{cell().vertex_count()});
    return cell().is_quadratic() ? fempinn::detail::quadratic_mesh(linear) : linear;
  }
};

/// A mesh of the unit cube, mapped to the shape of a part. Supports and loads are placed by where they were on the
/// cube.
class Part {
 public:
  Part(fempinn::Mesh cube, const Elasticity& material, const VectorField& shape)
      : material_(material),
        cube_(cube),
        fixed_(cube.nodes.size()),
        prescribed_(fixed_.size()),
        forces_(fixed_.size()) {
    for (Index node = 0; node < cube.node_count(); ++node) {
      std::ranges::copy(shape(on_cube(node)), &cube.nodes[3 * node]);
    }
    mesh_ = std::move(cube);
  }
  Part(const Grid& grid, const Elasticity& material, const VectorField& shape) : Part(grid.mesh(), material, shape) {}

  const Elasticity& material() const { return material_; }
  const fempinn::Mesh& cube() const { return cube_; }
  Index nodes() const { return mesh_.node_count(); }
  Vector on_cube(Index node) const { return std::to_array(fempinn::detail::position(cube_, node).values); }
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

  /// The consistent nodal forces of a force on each unit of volume.
  void load_volume(const VectorField& force) {
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      const ElementNodes shape(mesh_, element);
      for (const auto& point : shape.cell().points()) {
        const Vector here = force(std::to_array(shape.position_at(point).values));
        const double volume = point.weight * shape.frame_at(point).jacobian;
        for (int k = 0; k < mesh_.width; ++k) {
          add_force(mesh_.nodes_of(element)[k], volume * point.values[k] * Point{here[x], here[y], here[z]});
        }
      }
    }
  }

  /// The consistent nodal forces of a stress's traction on one face of the cube.
  void load_face(int axis, double side, const Stress& s) {
    for (Index element = 0; element < mesh_.element_count(); ++element) {
      const auto nodes = mesh_.nodes_of(element);
      const ElementNodes shape(mesh_, element);
      for (const auto& facet : shape.cell().facets()) {
        if (std::ranges::any_of(facet.nodes, [&](int k) { return on_cube(nodes[k])[axis] != side; })) continue;
        for (const auto& [weight, values, slopes] : facet.samples) {
          Point first{}, second{};
          for (std::size_t k = 0; k < facet.nodes.size(); ++k) {
            first += slopes[k][0] * shape.offset(facet.nodes[k]);
            second += slopes[k][1] * shape.offset(facet.nodes[k]);
          }
          const Point force =
              fempinn::detail::traction({s[0], s[1], s[2], s[3], s[4], s[5]}, weight * cross(second, first));
          for (std::size_t k = 0; k < facet.nodes.size(); ++k) add_force(nodes[facet.nodes[k]], values[k] * force);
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

  double volume(Index element) const { return fempinn::detail::element_volume(mesh_, element); }

  /// The stress of a displacement at a point of an element that has no modes but those of its nodes.
  Stress plain_stress(const std::vector<double>& u, Index element, const Point& natural) const {
    const ElementNodes shape(mesh_, element);
    const auto point = shape.cell().shapes_at(natural);
    const auto [normals, jacobian] = shape.frame_at(point);
    fempinn::detail::Triad<double> slopes{};
    for (int k = 0; k < mesh_.width; ++k) {
      const double* own = &u[3 * Index{mesh_.nodes_of(element)[k]}];
      for (int axis = 0; axis < 3; ++axis)
        slopes[axis] += point.slopes[k][axis] / jacobian * Point{own[x], own[y], own[z]};
    }
    const auto strain = symmetric_product(slopes, normals);
    const auto [young, nu] = material_;
    const double mu = young / (2 + 2 * nu), lambda = 2 * mu * nu / (1 - 2 * nu);
    Stress stress;
    for (int k = 0; k < 6; ++k) stress[k] = k < 3 ? 2 * mu * strain[k] + lambda * trace(strain) : mu * strain[k];
    return stress;
  }

  /// The elements' own stresses at their nodes [E, width, 6].
  std::vector<double> corner_stresses(ElementKind element, const Solution& solution) const {
    using namespace fempinn;
    Engine engine(open_backend({.device = Device::cpu}));
    const Body body(engine, mesh_, {element}, std::span(&material_.poisson, 1));
    const auto variable = [&](const Shape& shape) { return engine.variable("", Role::data, shape, DType::float64); };
    const Variable u = variable({1, nodes(), 3});
    const Variable stresses = variable({1, body.element_count(), mesh_.width, 6});
    u.write(solution.displacement);
    engine.step([&](Tape& tape) { tape.assign(stresses, material_.young * corner_stress(body, tape.read(u))); });
    return stresses.values();
  }

 private:
  void add_force(Index node, const Point& force) {
    for (int k = 0; k < 3; ++k) forces_[3 * node + k] += force[k];
  }

  Elasticity material_;
  fempinn::Mesh mesh_;
  fempinn::Mesh cube_;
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

/// MacNeal and Harder's straight beam, under a unit load at its tip. The known answers are of beam theory with shear.
Part beam(const Grid& grid, Axis load) {
  Part part(grid, {1e7, 0.3}, [](const Vector& p) { return Vector{6 * p[0], 0.2 * p[1], 0.1 * p[2]}; });
  for (const Axis component : {x, y, z}) part.hold_face(component, 0, 0);
  part.load_face(0, 1, {0, 0, 0, load == y ? 50.0 : 0, 0, load == z ? 50.0 : 0});
  return part;
}

void cantilever(Table& table) {
  for (const Axis axis : {y, z}) {
    const Part part = beam({{6, 1, 1}}, axis);
    for (const ElementKind element : {ElementKind::full, ElementKind::incompatible, ElementKind::enhanced}) {
      const double tip = part.solve(element).displacement[3 * part.node_at({1, 0, 0}) + axis];
      table.add(axis == y ? "Cantilever: tip deflection, in plane" : "Cantilever: tip deflection, out of plane",
                element, tip, axis == y ? 0.1081 : 0.4321, element == ElementKind::full ? 0 : 0.04);
    }
  }
}

/// A quarter of a ring in plane strain, with its elements thinnest at the bore.
Part quarter_ring(const Grid& grid, const Elasticity& material, double inner, double outer) {
  Part ring(grid, material, [=](const Vector& p) {
    const double radius = inner * std::pow(outer / inner, p[0] * (0.2 + 0.8 * p[0]));
    return Vector{radius * std::cos(pi / 2 * p[1]), radius * std::sin(pi / 2 * p[1]), p[2]};
  });
  ring.hold_face(y, 1, 0);
  ring.hold_face(x, 1, 1);
  ring.hold(z, [](const Vector&) { return true; });
  return ring;
}

constexpr double bore_radius = 3, rim_radius = 9;

Part pressed_cylinder(const Grid& grid) {
  Part cylinder = quarter_ring(grid, {1000, 0.4999}, bore_radius, rim_radius);
  cylinder.load_face(0, 0, {-1, -1, -1});
  return cylinder;
}

void lame_cylinder(Table& table) {
  const Part cylinder = pressed_cylinder({{8, 12, 1}});
  const auto [young, poisson] = cylinder.material();
  constexpr double a = bore_radius, b = rim_radius;
  const double exact = a * (1 + poisson) * ((1 - 2 * poisson) * a * a + b * b) / (young * (b * b - a * a));
  for (const ElementKind element : {ElementKind::full, ElementKind::bbar, ElementKind::enhanced}) {
    table.add("Lame's cylinder: bore displacement", element, cylinder.solve(element).displacement[x], exact,
              element == ElementKind::full ? 0 : 0.02);
  }
}

/// NAFEMS LE10: a quarter of a thick elliptic plate with a hole, under 1 MPa on top. The outer face is held in plane,
/// and its mid-line vertically. The point D is on top of the hole's edge, on the long axis.
Part elliptic_plate(const Grid& grid) {
  Part plate(grid, {210e3, 0.3}, [](const Vector& p) {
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
    const Part plate = elliptic_plate({cells});
    const double stress = plate.solve(ElementKind::enhanced).stress[6 * plate.node_at({0, 0, 1}) + y];
    table.add(named("NAFEMS LE10: stress at D", cells), ElementKind::enhanced, stress, -5.38, level == 8 ? 0.01 : 0);
  }
}

/// Kirsch's hole: a wide disc with the traction of a unit tension along x on its rim.
Part holed_plate(const Grid& grid) {
  Part plate = quarter_ring(grid, {1000, 0.3}, 1, 50);
  plate.load_face(0, 1, {1});
  return plate;
}

void kirsch_hole(Table& table) {
  for (const Index level : {1, 2, 4}) {
    const Cells cells{16 * level, 8 * level, 1};
    const Part plate = holed_plate({cells});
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

Part warped_cube(const Grid& grid) {
  constexpr double lambda = 0.4, mu = 0.4;
  Part cube(grid, {1, 0.25}, [](Vector p) {
    for (int axis = 0; axis < 3; ++axis) p[axis] += 0.1 * std::sin(pi * p[(axis + 1) % 3]);
    return p;
  });
  const Vector &a = wave_amplitude, &k = wave_vector;
  Vector force;
  for (int i = 0; i < 3; ++i) force[i] = mu * dot(k, k) * a[i] + (lambda + mu) * dot(a, k) * k[i];
  cube.load_volume([&](const Vector& p) { return wave(p, force); });
  cube.displace_surface([](const Vector& p) { return wave(p); });
  return cube;
}

/// The root-mean-square nodal error, with n cells a side.
double manufactured_error(ElementKind element, Index n) {
  const Part cube = warped_cube({{n, n, n}});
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

/// The element of a grid that holds a place in the unit cube, and the natural coordinates there.
std::pair<Index, Point> locate(const Grid& grid, const fempinn::Mesh& cube, const Point& place) {
  Index brick = 0;
  for (int axis = 0; axis < 3; ++axis) {
    brick = brick * grid.cells[axis] + static_cast<Index>(place[axis] * static_cast<double>(grid.cells[axis]));
  }
  const Cell& linear = grid.cell().linear();
  for (Index element = brick * cube.element_count() / (grid.cells[0] * grid.cells[1] * grid.cells[2]);; ++element) {
    const ElementNodes shape(cube, element);
    const auto [normals, jacobian] = shape.frame_at(grid.cell().centre());
    const Point offset = place - fempinn::detail::position(cube, cube.nodes_of(element)[0]);
    const Point natural =
        linear.positions()[0] +
        1 / jacobian * Point{dot(normals[0], offset), dot(normals[1], offset), dot(normals[2], offset)};
    if (std::ranges::min(linear.shapes_at(natural).values) > -1e-9) return {element, natural};
  }
}

/// A problem's solution on a fine mesh of bricks, whose stresses stand for the true ones.
class Reference {
 public:
  using Problem = std::function<Part(const Grid&)>;

  Reference(const char* name, Problem make, const Cells& cells)
      : name_(name), make_(std::move(make)), fine_(make_({cells})), solution_(fine_.solve(ElementKind::enhanced)) {}

  /// Compares the estimate of the discretisation error on a coarse grid with the distance from this solution.
  bool check_estimate(const Grid& grid, ElementKind kind) const {
    const Part coarse = make_(grid);
    const Solution solution = coarse.solve(kind);
    const double truth = true_error(grid, coarse, kind, solution),
                 estimate = solution.discretization_estimate.value_or(0);
    const bool is_close = estimate >= truth / 2 && estimate <= 2 * truth;
    const std::string element =
        grid.cell_nodes == 8 ? "`" + std::string(name_of(kind)) + "`" : std::string(grid.cell().name());
    std::printf("| %s | %s | %.3g%% | %.3g%% | %.2f %s|\n", named(name_, grid.cells).c_str(), element.c_str(),
                100 * estimate, 100 * truth, estimate / truth, is_close ? "" : "FAILED ");
    return is_close;
  }

 private:
  double true_error(const Grid& grid, const Part& coarse, ElementKind kind, const Solution& solution) const {
    const std::vector<double> corners = coarse.corner_stresses(kind, solution);
    const auto stress_at = [&](Index element, const Point& natural) {
      if (kind == ElementKind::full && grid.cell_nodes != 8)
        return coarse.plain_stress(solution.displacement, element, natural);
      const auto shares = grid.cell().shapes_at(natural).values;
      Stress stress{};
      for (int k = 0; k < 6 * grid.cell_nodes; ++k)
        stress[k % 6] += shares[k / 6] * corners[6 * element * grid.cell_nodes + k];
      return stress;
    };
    double error = 0, size = 0;
    for (Index brick = 0; brick < fine_.cube().element_count(); ++brick) {
      const auto [element, natural] = locate(grid, coarse.cube(), fempinn::detail::centroid(fine_.cube(), brick));
      Stress gap = stress_at(element, natural);
      for (int k = 0; k < 6; ++k) gap[k] -= solution_.element_stress[6 * brick + k];
      error += fine_.volume(brick) * fine_.material().energy(gap);
      size += 2 * solution_.element_energy[brick];
    }
    return std::sqrt(error / size);
  }

  const char* name_;
  Problem make_;
  Part fine_;
  Solution solution_;
};

bool discretization_estimates() {
  std::puts("\n| Problem | Element | Estimate | True error | Ratio |\n|---|---|--:|--:|--:|");
  bool passed = true;
  const auto check_bricks = [&](const Reference& reference, const Cells& cells) {
    for (const ElementKind kind : {ElementKind::enhanced, ElementKind::full}) {
      passed = reference.check_estimate({cells}, kind) && passed;
    }
  };
  const auto check_other_cells = [&](const Reference& reference, const Cells& cells) {
    for (const int nodes : {4, 6, 10, 15, 20})
      passed = reference.check_estimate({cells, nodes}, ElementKind::full) && passed;
  };

  const Reference in_plane("Cantilever, in plane", [](const Grid& grid) { return beam(grid, y); }, {96, 8, 4});
  check_bricks(in_plane, {6, 1, 1});
  check_other_cells(in_plane, {6, 1, 1});
  check_bricks({"Cantilever, out of plane", [](const Grid& grid) { return beam(grid, z); }, {96, 4, 8}}, {6, 1, 1});
  check_bricks({"Lame's cylinder", pressed_cylinder, {48, 72, 1}}, {8, 12, 1});
  const Reference le10("NAFEMS LE10", elliptic_plate, {24, 20, 8});
  check_bricks(le10, {6, 5, 2});
  check_other_cells(le10, {6, 5, 2});
  check_bricks({"NAFEMS LE10", elliptic_plate, {36, 30, 12}}, {12, 10, 4});
  const Reference hole("Kirsch's hole", holed_plate, {96, 48, 1});
  check_bricks(hole, {16, 8, 1});
  check_other_cells(hole, {16, 8, 1});
  const Reference wavy("Manufactured solution", warped_cube, {24, 24, 24});
  check_bricks(wavy, {4, 4, 4});
  check_bricks(wavy, {8, 8, 8});
  check_other_cells(wavy, {6, 6, 6});
  return passed;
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
