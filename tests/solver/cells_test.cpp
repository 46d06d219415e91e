// Every cell, by itself and mixed with others: the patch test, the order of convergence, and the bound.
#include <cmath>

#include <support/test.hpp>

#include <fempinn/fem/elasticity.hpp>
#include <fempinn/mesh/element_geometry.hpp>
#include <fempinn/mesh/quadratic_mesh.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

struct Variant {
  const char* name;
  std::vector<int> vertices;
  bool is_quadratic;
  ElementKind kind = ElementKind::full;
};

const std::vector<Variant> variants{{"tet4", {4}, false},
                                    {"tet10", {4}, true},
                                    {"wedge6", {6}, false},
                                    {"wedge6, reduced", {6}, false, ElementKind::reduced},
                                    {"wedge15", {6}, true},
                                    {"hex20", {8}, true},
                                    {"hex20, reduced", {8}, true, ElementKind::reduced},
                                    {"wedge6 and hex8", {6, 8}, false, ElementKind::enhanced},
                                    {"wedge15 and hex20", {6, 8}, true}};

/// A unit cube of n^3 cut cells, whose inner vertices are moved by up to `reach` of a cell.
Part cube_of(const Variant& variant, Index n, double reach, Random& random) {
  Mesh block = block_mesh({n, n, n}, {1, 1, 1});
  for (double& x : block.nodes) x += x > 0 && x < 1 ? random.uniform(-reach, reach) / static_cast<double>(n) : 0;
  std::vector<int> by_column;
  for (const int count : variant.vertices) by_column.insert(by_column.end(), n, count);
  Part part{.mesh = detail::split_hexahedra(block, by_column), .rule = {variant.kind}};
  if (variant.is_quadratic) part.mesh = detail::quadratic_mesh(part.mesh);
  part.fixed.resize(part.mesh.nodes.size());
  return part;
}

/// The greatest nodal error under the surface values of a displacement that needs no body force.
template <class Field>
double nodal_error(Part part, const Field& field) {
  for (int axis = 0; axis < 3; ++axis) {
    for (const double at : {0, 1}) part.hold(axis, at);
  }
  Values exact(part.fixed.size());
  for (Index k = 0; k < std::ssize(exact); ++k) exact[k] = field(detail::position(part.mesh, k / 3))[k % 3];
  const Values young(part.mesh.element_count(), 1);
  Rig rig(part, young, {});
  rig.load(0, young, {}, exact, {});
  rig.solver.reset();
  REQUIRE(rig.solver.converge(1e-10));
  const Values miss = difference(rig.displacement(), exact);
  return std::sqrt(dot(miss, miss) / static_cast<double>(std::count(part.fixed.begin(), part.fixed.end(), 0)));
}

}  // namespace

TEST_CASE("shape functions are one at their own node, and facets enclose their cell") {
  for (const detail::Cell& cell : detail::Cell::all()) {
    INFO(cell.name());
    for (int node = 0; node < cell.node_count(); ++node) {
      const detail::Shapes shapes = cell.shapes_at(cell.positions()[node]);
      for (int a = 0; a < cell.node_count(); ++a) CHECK(shapes.values[a] == Approx(a == node ? 1 : 0).margin(1e-13));
    }
    // By the divergence theorem, the position's outward flux is three times the volume.
    double volume = 0, flux = 0;
    for (const detail::CellPoint& point : cell.points()) volume += point.weight;
    for (const detail::Facet& facet : cell.facets()) {
      for (const auto& sample : facet.samples) {
        detail::Point at{}, first{}, second{};
        for (std::size_t k = 0; k < facet.nodes.size(); ++k) {
          const detail::Point& node = cell.positions()[facet.nodes[k]];
          at += sample.values[k] * node;
          first += sample.slopes[k][0] * node;
          second += sample.slopes[k][1] * node;
        }
        flux -= sample.weight * dot(at, cross(first, second));
      }
    }
    CHECK(flux == Approx(3 * volume));
  }
}

TEST_CASE("every cell passes the distorted patch test") {
  Random random(1);
  const auto linear = [](const detail::Point& x) {
    return detail::Point{x[0] + 2 * x[1], 0.5 * x[2] - x[1], x[0] + 0.3 * x[2] + 1};
  };
  for (const Variant& variant : variants) {
    INFO(variant.name);
    // One point across a wedge integrates only those that are not warped, here as in other codes.
    const bool is_exact = variant.kind != ElementKind::reduced || variant.is_quadratic;
    CHECK(nodal_error(cube_of(variant, 3, is_exact ? 0.2 : 0, random), linear) < 1e-8);
  }
}

TEST_CASE("every cell converges at its order") {
  Random random(2);
  const auto harmonic_gradient = [](const detail::Point& x) {
    const detail::Point arm = x + detail::Point{1, 1.2, 0.9};
    return std::pow(dot(arm, arm), -1.5) * arm;
  };
  for (const Variant& variant : variants) {
    INFO(variant.name);
    const double coarse = nodal_error(cube_of(variant, 3, 0.1, random), harmonic_gradient);
    const double fine = nodal_error(cube_of(variant, 6, 0.1, random), harmonic_gradient);
    CHECK(std::log2(coarse / fine) > (variant.is_quadratic ? 2.7 : 1.7));
  }
}

TEST_CASE("the bound holds on every cell, with the factor and with multigrid", "[threads]") {
  Random random(3);
  for (const Variant& variant : variants) {
    Part part = cube_of(variant, 2, 0.15, random);
    part.hold(0, 0);
    part.hold(1, 0, "y");
    const Values reference = random_moduli(part, 10, random), young = random_moduli(part, 100, random);
    const Values forces = random_values(part.fixed.size(), random);
    const ExactSolver exact(part, young);
    const Values solution = exact.solve(forces);
    for (const auto method : {detail::SolveMethod::direct, detail::SolveMethod::multigrid}) {
      INFO(variant.name << ", method " << static_cast<int>(method));
      Rig rig(part, reference, {.method = method}, 1, 2);
      rig.load(0, young, forces, {}, {});
      rig.solver.reset();
      for (const double tolerance : {0.3, 1e-3, 1e-6}) {
        CHECK(rig.solver.converge(tolerance));
        CHECK(exact.error(rig.displacement(), solution) <= rig.solver.accuracy()[0].bound);
      }
    }
  }
}

TEST_CASE("a mesh of quadratic cells is refused where it folds or does not fit together") {
  Mesh mesh = detail::quadratic_mesh(detail::split_hexahedra(block_mesh({1, 1, 1}, {1, 1, 1}), std::array{4}));
  CHECK_NOTHROW(validate(mesh, "part.h5"));
  SECTION("nodes in the order of Gmsh") {
    std::swap(mesh.elements[8], mesh.elements[9]);
    CHECK_THROWS_WITH(validate(mesh, "part.h5"), mentions("element 0 folds") && mentions("order of Abaqus"));
  }
  SECTION("an edge that is too curved") {
    mesh.nodes[3 * mesh.elements[4] + 1] += 0.9;
    CHECK_THROWS_WITH(validate(mesh, "part.h5"), mentions("element 0 folds"));
  }
  SECTION("a linear element among them") {
    std::fill_n(&mesh.elements[14], 6, Mesh::no_node);
    CHECK_THROWS_WITH(validate(mesh, "part.h5"), mentions("element 1 is a linear 4-node tetrahedron"));
  }
}

}  // namespace fempinn::test
