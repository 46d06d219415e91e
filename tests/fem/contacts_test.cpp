#include <numbers>

#include <support/test.hpp>

#include <fempinn/mesh/touching/contacts.hpp>

#include "meshes.hpp"

namespace fempinn::test {
namespace {

using ContactKind = detail::Contact::Kind;

std::optional<ContactKind> contact_kind(const Mesh& mesh) {
  validate(mesh, "mesh");
  const auto contacts = detail::find_contacts(mesh);
  return contacts ? std::optional(contacts->worst.kind) : std::nullopt;
}

Mesh moved_by(const Mesh& mesh, const Point& shift) {
  return mapped(mesh, [&](const Point& x) { return x + shift; });
}

Mesh welded(Mesh mesh) {
  const std::vector<std::int32_t> first = detail::first_coincident_nodes(mesh);
  for (std::int32_t& node : mesh.elements) node = first[node];
  return mesh;
}

/// Turned about two axes, scaled, moved from the origin, and numbered at random.
Mesh askew(const Mesh& mesh, double scale) {
  Random random(5);
  return scrambled(mapped(mesh,
                          [&](const Point& x) {
                            const Point y{0.8 * x[0] - 0.6 * x[1], 0.6 * x[0] + 0.8 * x[1], x[2]};
                            return scale * Point{y[0] + 30, 0.28 * y[1] - 0.96 * y[2], 0.96 * y[1] + 0.28 * y[2]};
                          }),
                   random);
}

/// Part of a tube, with x as the radius and y as the angle.
Mesh tube(double inner, double outer, double degrees, const std::array<Index, 3>& cells) {
  return mapped(block_mesh(cells, {outer - inner, degrees * std::numbers::pi / 180, 1}), [&](const Point& x) {
    return Point{(inner + x[0]) * std::cos(x[1]), (inner + x[0]) * std::sin(x[1]), x[2]};
  });
}

}  // namespace

TEST_CASE("faces that touch are found, and told apart") {
  const double scale = GENERATE(1e-7, 1.0, 1e7);
  const auto kind = [&](const Mesh& mesh) { return contact_kind(askew(mesh, scale)); };
  const auto on_cube = [](const Mesh& other, const Point& at) {
    return beside(unit_cubes(1, 1, 1), moved_by(other, at));
  };

  for (const double gap : {0.0, 1e-6, -1e-6}) {
    const Mesh apart = on_cube(unit_cubes(1, 1, 1), {1 + gap, gap, 0});
    CHECK(kind(apart) == ContactKind::matching);
    CHECK(!contact_kind(welded(askew(apart, scale))));
  }
  for (const Index finer : {2, 3, 50}) {
    const Mesh apart = on_cube(block_mesh({1, finer, finer}, {1, 1, 1}), {1, 0, 0});
    CHECK(kind(apart) == ContactKind::nonmatching);
    CHECK(kind(welded(apart)) == ContactKind::hanging);
  }
  CHECK(kind(on_cube(unit_cubes(1, 1, 1), {1, 0.8, 0.8})) == ContactKind::nonmatching);
  CHECK(kind(on_cube(unit_cubes(1, 1, 1), {0.99, 0.3, 0})) != std::nullopt);
  // Two bars that cross, with no corner of either on the other.
  CHECK(kind(beside(block_mesh({1, 1, 1}, {9, 1, 1}), moved_by(block_mesh({1, 1, 1}, {1, 9, 1}), {2, -2, 1}))) ==
        ContactKind::nonmatching);
  // A ring whose ends were never merged, and a foil on a block.
  CHECK(kind(tube(1, 2, 360, {2, 12, 1})) == ContactKind::matching);
  CHECK(kind(on_cube(block_mesh({1, 1, 1}, {1e-5, 1, 1}), {1, 0, 0})) == ContactKind::matching);
}

TEST_CASE("curved faces touch though their facets do not coincide") {
  for (const auto& [inside, outside] : {std::pair{2, 4}, {4, 2}, {3, 9}, {6, 9}, {9, 6}, {20, 21}}) {
    CAPTURE(inside, outside);
    const Mesh apart = beside(tube(1, 2, 90, {1, inside, 2}), tube(2, 3, 90, {1, outside, 2}));
    CHECK(contact_kind(askew(apart, 1)) == ContactKind::nonmatching);
    CHECK(contact_kind(askew(welded(apart), 1)) == ContactKind::hanging);
  }
}

TEST_CASE("sound meshes have no faces that touch") {
  Random random(3);
  const auto is_sound = [](const Mesh& mesh) { return !contact_kind(mesh) && !contact_kind(askew(mesh, 1)); };
  CHECK(is_sound(jittered(unit_cubes(4, 3, 2), random)));
  CHECK(is_sound(block_mesh({5, 5, 1}, {1, 1, 1e-6})));
  CHECK(is_sound(welded(tube(1, 1.0001, 360, {1, 16, 3}))));
  CHECK(is_sound(tube(1, 2, 359, {2, 12, 1})));
  CHECK(is_sound(beside(tube(1, 2, 90, {1, 6, 2}), tube(2.001, 3, 90, {1, 6, 2}))));
  CHECK(is_sound(beside(unit_cubes(2, 2, 2), moved_by(unit_cubes(2, 2, 2), {2.001, 0.3, 0}))));

  // Voxels that meet at edges, and pores in a mesh whose cells range over five decades.
  const auto is_odd = [](const Point& x) { return static_cast<int>(x[0] + x[1] + x[2]) % 2 == 0; };
  CHECK(is_sound(carved(unit_cubes(5, 5, 5), is_odd)));
  const Mesh porous = carved(unit_cubes(6, 6, 6), [&](const Point&) { return random.below(3) == 0; });
  CHECK(is_sound(jittered(porous, random)));
  CHECK(is_sound(mapped(porous, [](const Point& x) { return Point{std::pow(10, -x[0]), x[2], x[1]}; })));

  // Wedges around an axis, whether or not its nodes are merged, with a notch of two degrees between the ends.
  CHECK(is_sound(tube(0, 1, 358, {2, 9, 2})));
  CHECK(is_sound(welded(tube(0, 1, 358, {2, 9, 2}))));
  CHECK(is_sound(welded(tube(0, 1, 360, {2, 9, 2}))));

  // A brick under two wedges.
  Mesh capped = unit_cubes(1, 1, 2);
  const std::vector<std::int32_t> top(capped.elements.begin() + 8, capped.elements.end());
  capped.elements.resize(8);
  for (const int corner : {0, 1, 2, 2, 4, 5, 6, 6, 0, 2, 3, 3, 4, 6, 7, 7}) capped.elements.push_back(top[corner]);
  CHECK(is_sound(capped));
}

}  // namespace fempinn::test
