#include <support/test.hpp>

#include <fempinn/fem/supports/supports.hpp>

#include "problems.hpp"

namespace fempinn::test {
namespace {

void check_part(const Part& part) { detail::check_supports(part.mesh, part.fixed, "part.h5"); }

Part loose_block() {
  Part part;
  part.add_block({2, 2, 2}, {1, 1, 1}, {});
  return part;
}

}  // namespace

TEST_CASE("a body's free motions are named") {
  Part part = loose_block();
  CHECK_THROWS_WITH(check_part(part), mentions("part.h5: the supports leave the body that holds element 0 free to "
                                               "translate along x, y, z and rotate about x, y, z"));
  part.hold(2, 0, "z");
  CHECK_THROWS_WITH(check_part(part), mentions("free to translate along x, y and rotate about z"));
  part.hold(0, 0, "x");
  CHECK_THROWS_WITH(check_part(part), mentions("free to translate along y"));
  part.fixed[1] = 1;
  CHECK_NOTHROW(check_part(part));
}

TEST_CASE("a clamp along one line is a hinge, also far from the origin and askew") {
  Part part = loose_block();
  for (const Index node : {0, 13, 26}) std::fill_n(&part.fixed[3 * node], 3, 1);
  for (double& coordinate : part.mesh.nodes) coordinate = 1e4 + 0.1 * coordinate;
  CHECK_THROWS_WITH(check_part(part), mentions("rotate about (0.577, 0.577, 0.577) through the point (10000"));
}

TEST_CASE("pins stop each free motion, and only unbalanced loads are refused") {
  Part part = loose_block();
  SECTION("a free block") {}
  SECTION("with another that hangs by a corner") { part.add_block({1, 1, 1}, {1, 1, 1}, {1, 1, 1}); }
  SECTION("with a chain on hinges") {
    part.add_block({1, 1, 2}, {1, 1, 1}, {1, 1, 0});
    part.add_block({1, 1, 2}, {1, 1, 1}, {2, 2, 0});
  }
  const detail::FreeMotions motions(part.mesh, part.fixed);
  CHECK(motions.pins().size() == (part.mesh.element_count() == 8 ? 6 : part.mesh.element_count() == 9 ? 9 : 8));

  Random random(1);
  const Values young(part.mesh.element_count(), 1);
  Values forces = ExactSolver(part, young).product(random_values(part.fixed.size(), random));
  CHECK_NOTHROW(motions.require_balanced(forces, "part.h5"));
  forces.back() += 0.1;
  CHECK_THROWS_WITH(motions.require_balanced(forces, "part.h5"), mentions("loads are not in balance"));
  for (const Index pin : motions.pins()) part.fixed[pin] = 1;
  CHECK_NOTHROW(check_part(part));
}

TEST_CASE("a very slender cantilever is held") { CHECK_NOTHROW(check_part(cantilever({100, 1, 1}, {2e4, 1, 1}))); }

TEST_CASE("a second body is named by its own id") {
  Part part = cantilever({1, 1, 1}, {1, 1, 1});
  part.add_block({1, 1, 1}, {1, 1, 1}, {3, 0, 0});
  part.mesh.element_ids = {10, 20};
  CHECK_THROWS_WITH(check_part(part), mentions("element 20 free to translate along x, y, z"));
  part.hold(0, 3);
  CHECK_NOTHROW(check_part(part));
}

TEST_CASE("parts that meet at a node or an edge") {
  Part part = cantilever({1, 1, 1}, {1, 1, 1});
  SECTION("a node is a ball joint") {
    part.add_block({1, 1, 1}, {1, 1, 1}, {1, 1, 1});
    CHECK_THROWS_WITH(check_part(part), mentions("element 1 free to rotate about x, y, z; it meets the rest"));
  }
  SECTION("an edge is a hinge, which one more support stops") {
    part.add_block({1, 1, 1}, {1, 1, 1}, {1, 1, 0});
    CHECK_THROWS_WITH(check_part(part), mentions("element 1 free to rotate about z through the point (1, 1, 0.5)"));
    part.hold(0, 2, "y");
    CHECK_NOTHROW(check_part(part));
  }
  SECTION("two hinged parts hold each other, unless the three hinges are in line") {
    part.add_block({1, 1, 1}, {1, 1, 1}, {1, 1, 0});
    part.add_block({1, 1, 1}, {1, 1, 1}, {2, 2, 0});
    const auto pinned_at = [&](double x, double y) {
      Part pinned = part;
      for (std::size_t k = 0; k < part.fixed.size(); k += 3) {
        if (part.mesh.nodes[k] == x && part.mesh.nodes[k + 1] == y) std::fill_n(&pinned.fixed[k], 3, 1);
      }
      return pinned;
    };
    CHECK_NOTHROW(check_part(pinned_at(3, 2)));
    CHECK_THROWS_WITH(check_part(pinned_at(3, 3)), mentions("rotate about z"));
  }
}

}  // namespace fempinn::test
