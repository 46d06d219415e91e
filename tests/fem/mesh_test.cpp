#include <support/test.hpp>

#include <fempinn/cpu/backend.hpp>
#include <fempinn/fem/body.hpp>
#include <fempinn/fem/hex8/locking.hpp>
#include <fempinn/fem/lattice/lattice_map.hpp>
#include <fempinn/mesh/whole_mesh.hpp>

#include "meshes.hpp"

namespace fempinn::test {

TEST_CASE("a faulty mesh is refused by its own ids") {
  Mesh mesh = unit_cubes(2, 1, 1);
  mesh.element_ids = {10, 70};
  mesh.index_base = 1;
  std::int32_t* corners = &mesh.elements[8];
  std::string expected;
  SECTION("out of range") { corners[2] = 12, expected = "part.h5: element 70 has node 13, which is out of range"; }
  SECTION("negative") { corners[2] = -1, expected = "numbered from 1 to 12"; }
  SECTION("NaN") { mesh.nodes[3 * 4 + 1] = NAN, expected = "the y coordinate of node 5 is NaN"; }
  SECTION("infinite") { mesh.nodes[2] = -INFINITY, expected = "the z coordinate of node 1 is infinite"; }
  SECTION("mirrored") {
    std::swap_ranges(corners, corners + 4, corners + 4);
    expected = "element 70 is inverted. Its corners are in mirrored order";
  }
  SECTION("tensor-product order") {
    for (int k = 2; k < 16; k += 4) std::swap(mesh.elements[k], mesh.elements[k + 1]);
    expected = "tensor-product order: they must run around each of the two faces, as in Abaqus and VTK (2 of the 2";
  }
  SECTION("flat") { std::copy_n(corners, 4, corners + 4), expected = "element 70 is degenerate"; }
  SECTION("tangled") { mesh.nodes[3 * corners[6]] = -2, expected = "element 70 is inverted: its Jacobian is negative"; }
  SECTION("empty") { mesh.elements.clear(), expected = "no elements"; }
  CHECK_THROWS_WITH(validate(mesh, "part.h5"), mentions(expected));
  Engine engine(detail::cpu_backend({.threads = 1}));
  CHECK_THROWS_WITH(Body(engine, mesh), mentions("Body: "));
  CHECK_THROWS_WITH(LatticeMap(engine, mesh), mentions("LatticeMap: "));
}

TEST_CASE("poor elements, collapsed ones and unused nodes are valid at any scale") {
  const double scale = GENERATE(1e-9, 1.0, 1e9);
  Mesh mesh = beside(unit_cubes(2, 1, 1), block_mesh({1, 1, 1}, {1, 1, 1e-5}));
  mesh.elements[3] = mesh.elements[0], mesh.elements[7] = mesh.elements[4];  // A wedge.
  std::fill_n(&mesh.elements[13], 3, mesh.elements[12]);                     // A pyramid.
  mesh = mapped(mesh, [&](const Point& x) { return scale * (x + Point{1e4, 0, 0}); });
  CHECK_NOTHROW(validate(mesh, "mesh", 3));
  const Values volumes = detail::element_volumes(mesh);
  CHECK(volumes[0] / std::pow(scale, 3) == Approx(0.5));
  CHECK(volumes[1] / std::pow(scale, 3) == Approx(1.0 / 3));
}

TEST_CASE("an element is judged at the Gauss points that will be used") {
  Mesh mesh = unit_cubes(1, 1, 1);
  std::fill_n(&mesh.nodes[3 * mesh.elements[6]], 3, 0.52);
  CHECK_NOTHROW(validate(mesh, "mesh", 2));
  CHECK_THROWS_WITH(validate(mesh, "mesh", 3), mentions("inverted"));
}

TEST_CASE("nodal volumes integrate linear functions") {
  // A frustum of a pyramid, from 2 x 2 at z = 0 to 1 x 1 at z = 1.
  const Mesh mesh = mapped(block_mesh({2, 3, 2}, {1, 1, 1}), [](const Point& x) {
    return Point{x[0] * (2 - x[2]), x[1] * (2 - x[2]), x[2]};
  });
  const Values nodal = detail::nodal_volumes(mesh), elements = detail::element_volumes(mesh);
  double moment = 0;
  for (Index node = 0; node < mesh.node_count(); ++node) moment += nodal[node] * mesh.nodes[3 * node + 2];
  CHECK(std::accumulate(nodal.begin(), nodal.end(), 0.0) == Approx(7.0 / 3).epsilon(1e-13));
  CHECK(std::accumulate(elements.begin(), elements.end(), 0.0) == Approx(7.0 / 3).epsilon(1e-13));
  CHECK(moment == Approx(11.0 / 12).epsilon(1e-13));
}

TEST_CASE("normalising removes the units and the origin, and ignores unused nodes") {
  Mesh metres = block_mesh({4, 2, 2}, {0.4, 0.1, 0.2});
  metres.nodes.insert(metres.nodes.end(), {50, 50, 50});
  Mesh millimetres = mapped(metres, [](const Point& x) { return 1000.0 * x + Point{1e6, -3e5, 7}; });
  CHECK(detail::normalize(metres) == Approx(0.4));
  CHECK(detail::normalize(millimetres) == Approx(400));
  CHECK(largest_gap(metres.nodes, millimetres.nodes) < 1e-12);
  CHECK(largest(metres.nodes) == Approx(0.5));
}

TEST_CASE("locking is diagnosed where it is likely, and only there") {
  Random random(1);
  const auto warning = [&](const Mesh& mesh, double poisson, ElementKind kind = ElementKind::full) {
    return detail::locking_warning(scrambled(mesh, random), Values{poisson}, kind).value_or("");
  };
  const Mesh beam = unit_cubes(24, 8, 8), strip = block_mesh({6, 1, 1}, {6, 0.2, 0.1});
  CHECK(warning(beam, 0.3).empty());
  CHECK(warning(unit_cubes(1, 1, 1), 0.3).empty());
  CHECK(warning(unit_cubes(40, 4, 4), 0.45).empty());
  CHECK(warning(block_mesh({6, 6, 40}, {1, 1, 1}), 0.3).empty());  // Flat elements, but not a thin part.
  CHECK(warning(beam, 0.4999, ElementKind::bbar).empty());
  CHECK(warning(strip, 0.3, ElementKind::incompatible).empty());

  CHECK_THAT(warning(beam, 0.499), mentions("--element enhanced"));
  CHECK_THAT(warning(strip, 0.3), mentions("--element enhanced"));
  CHECK_THAT(warning(strip, 0.3, ElementKind::bbar), mentions("`bbar` elements are likely to lock"));
  CHECK_THAT(warning(unit_cubes(20, 1, 1), 0.3), mentions("--element enhanced"));
  CHECK_THAT(warning(block_mesh({10, 10, 4}, {1, 1, 0.02}), 0.3), mentions("--element enhanced"));
  // A box with thin walls, though its outline is stocky.
  const Mesh hollow =
      carved(unit_cubes(8, 8, 8), [](const Point& x) { return std::abs(x[0] - 4) < 3 && std::abs(x[1] - 4) < 3; });
  CHECK_THAT(warning(hollow, 0.3), mentions("--element enhanced"));
}

}  // namespace fempinn::test
