// Linear tetrahedra and wedges, which are solved as quadratic ones and reported at their own nodes.
#include <support/test.hpp>
#include <support/tiny_models.hpp>

#include <cmath>
#include <numeric>

#include <fempinn/core/random.hpp>
#include <fempinn/mesh/faces.hpp>
#include <fempinn/mesh/split_hexahedra.hpp>
#include <fempinn/mesh/whole_mesh.hpp>
#include <fempinn/train/mapping/case_map.hpp>

namespace fempinn::test {
namespace {

using detail::Point;
using detail::position;
using Values = std::vector<double>;

/// A block without supports or loads. The columns along z are cut into cells of so many `vertices` in turn.
Case cut_block(const std::vector<int>& vertices, const std::array<Index, 3>& cells, const std::array<double, 3>& size,
               double poisson = 0.3) {
  std::vector<int> by_hexahedron;
  for (const int count : vertices) by_hexahedron.insert(by_hexahedron.end(), cells[2], count);
  Case body{.mesh = detail::split_hexahedra(block_mesh(cells, size), by_hexahedron)};
  body.young = SampleField(Values(body.mesh.element_count(), 1000));
  body.poisson.assign(body.mesh.element_count(), poisson);
  body.fixed.resize(body.mesh.nodes.size());
  body.settings = {.device = Device::cpu, .threads = 1};
  body.settings.tolerance = 1e-11;
  return body;
}

template <class Test>
void hold_where(Case& body, std::initializer_list<int> axes, const Test& is_held) {
  for (Index node = 0; node < body.mesh.node_count(); ++node) {
    for (const int axis : axes) body.fixed[3 * node + axis] |= is_held(position(body.mesh, node)) ? 1 : 0;
  }
}

/// Adds the consistent forces of a traction on the flat faces at which the coordinate `axis` is `at`.
void add_traction(Values& forces, const Mesh& mesh, int axis, double at, const Point& traction) {
  forces.resize(mesh.nodes.size());
  for (const detail::Face face : detail::free_faces(mesh)) {
    const detail::Quad nodes = detail::face_nodes(mesh, face);
    if (!std::ranges::all_of(nodes, [&](Index node) { return position(mesh, node)[axis] == at; })) continue;
    const int count = detail::facet_of(mesh, face).vertex_count;
    const double share = std::abs(detail::inward_area(mesh, face)[axis]) / count;
    for (int k = 0; k < 3 * count; ++k) forces[3 * nodes[k / 3] + k % 3] += share * traction[k % 3];
  }
}

Values weight_of(const Mesh& mesh) {
  Values forces;
  for (const double volume : detail::nodal_volumes(mesh)) forces.insert(forces.end(), {0, 0, -volume});
  return forces;
}

Case cantilever_of(const std::vector<int>& vertices, const std::array<Index, 3>& cells) {
  Case beam = cut_block(vertices, cells, {10, 1, 1});
  hold_where(beam, {0, 1, 2}, [](const Point& x) { return x[0] == 0; });
  Values forces;
  add_traction(forces, beam.mesh, 0, 10, {0, 0, -0.01});
  beam.forces = SampleField(forces);
  beam.settings.tolerance.reset();
  return beam;
}

OwnedSample solution_of(const Case& problem, std::string* said = nullptr) {
  Results results;
  solve(problem, results, {.warning = [&](const std::string& line) {
          if (said) *said += line;
        }});
  return results.samples.at(0);
}

Values values_of(const SampleField& field) {
  Values values(field.size());
  field.read(0, values);
  return values;
}

/// The force, and then the moment about the origin.
std::array<double, 6> resultant_of(const Mesh& mesh, const Values& forces) {
  std::array<double, 6> sum{};
  for (Index node = 0; node < mesh.node_count(); ++node) {
    const Point force{forces[3 * node], forces[3 * node + 1], forces[3 * node + 2]};
    for (int axis = 0; axis < 3; ++axis) {
      sum[axis] += force[axis];
      sum[3 + axis] += cross(position(mesh, node), force)[axis];
    }
  }
  return sum;
}

/// Requires that the raised mesh is held along z just where `is_held` says.
template <class Test>
void require_held(const Case& problem, const Test& is_held) {
  const Case raised = detail::CaseMap{.is_raised = true}.solved_case(problem);
  for (Index node = 0; node < raised.mesh.node_count(); ++node) {
    const Point x = position(raised.mesh, node);
    INFO(x[0] << " " << x[1] << " " << x[2]);
    REQUIRE((raised.fixed[3 * node + 2] != 0) == is_held(x));
  }
}

const auto linear_cuts = {std::vector{4}, std::vector{6}, std::vector{6, 8}};

}  // namespace

TEST_CASE("a cantilever of linear cells is accurate unless they are named") {
  const double converged = solution_of(cantilever_of({8}, {40, 4, 4})).displacement.back();
  Case beam = cantilever_of(GENERATE(values(linear_cuts)), {10, 1, 1});
  std::string said;
  const OwnedSample raised = solution_of(beam, &said);
  REQUIRE(raised.displacement.size() == beam.mesh.nodes.size());
  CHECK(raised.stress.size() == 2 * beam.mesh.nodes.size());
  CHECK(raised.displacement.back() == Approx(converged).epsilon(0.02));
  CHECK_THAT(said, mentions("raised to quadratic") && !mentions("likely to lock"));

  const auto load = resultant_of(beam.mesh, values_of(beam.forces));
  const auto reaction = resultant_of(beam.mesh, raised.reaction);
  for (int k = 0; k < 6; ++k) CHECK(reaction[k] == Approx(-load[k]).margin(1e-7));

  beam.settings.element = ElementKind::full;
  said.clear();
  CHECK(solution_of(beam, &said).displacement.back() / converged < 0.7);
  CHECK_THAT(said, mentions("linear tetrahedra or wedges") && !mentions("raised"));
}

TEST_CASE("the nodal forces of uniform tractions give a uniform stress on a raised mesh") {
  Case body = cut_block(GENERATE(values(linear_cuts)), {3, 2, 2}, {1, 1, 1});
  for (double& x : body.mesh.nodes) x *= x;
  const bool is_free = GENERATE(false, true);
  Values forces;
  for (int axis = 0; axis < 3; ++axis) {
    Point traction{};
    traction[axis] = axis + 1;
    add_traction(forces, body.mesh, axis, 1, traction);
    if (is_free) add_traction(forces, body.mesh, axis, 0, -1.0 * traction);
    if (!is_free) hold_where(body, {axis}, [&](const Point& x) { return x[axis] == 0; });
  }
  body.forces = SampleField(forces);
  const OwnedSample found = solution_of(body);
  for (Index k = 0; k < std::ssize(found.stress); ++k) {
    REQUIRE(found.stress[k] == Approx(k % 6 < 3 ? k % 6 + 1 : 0).margin(1e-8));
  }
  for (std::size_t k = 0; k < forces.size(); ++k) {
    REQUIRE(found.internal_force[k] == Approx(forces[k] + found.reaction[k]).margin(1e-9));
  }
}

TEST_CASE("the nodal forces of a pressure on a curved surface give a uniform stress on a raised mesh") {
  Case body = cut_block({4}, {3, 3, 3}, {1, 1, 1});
  Random random(2);
  for (double& x : body.mesh.nodes) x += random.uniform(-0.05, 0.05);
  Values forces(body.mesh.nodes.size());
  for (const detail::Face face : detail::free_faces(body.mesh)) {
    const detail::Quad nodes = detail::face_nodes(body.mesh, face);
    for (int k = 0; k < 9; ++k) forces[3 * nodes[k / 3] + k % 3] += detail::inward_area(body.mesh, face)[k % 3] / 3;
  }
  body.forces = SampleField(forces);
  const Values stress = solution_of(body).stress;
  for (std::size_t k = 0; k < stress.size(); ++k) REQUIRE(stress[k] == Approx(k % 6 < 3 ? -1 : 0).margin(1e-8));
}

TEST_CASE("the nodal forces of its weight, and of a load on top, give a raised column its exact displacement") {
  const Index across = GENERATE(1, 2);
  Case column = cut_block(GENERATE(values(linear_cuts)), {across, across, 4}, {1, 1, 4}, 0);
  hold_where(column, {0, 1, 2}, [](const Point& x) { return x[2] == 0; });
  const double on_top = GENERATE(0, 3);
  Values forces = weight_of(column.mesh);
  add_traction(forces, column.mesh, 2, 4, {0, 0, -on_top});
  column.forces = SampleField(forces);
  const OwnedSample found = solution_of(column);
  for (Index node = 0; node < column.mesh.node_count(); ++node) {
    const double z = position(column.mesh, node)[2];
    REQUIRE(1000 * found.displacement[3 * node + 2] == Approx(z * z / 2 - (4 + on_top) * z).margin(1e-8));
  }
}

TEST_CASE("raising keeps the force and moment of any nodal forces, and a lone one at its node") {
  Case body = cut_block({4}, {2, 2, 2}, {1, 2, 3});
  const detail::CaseMap map{.is_raised = true};
  Values forces(body.mesh.nodes.size());
  forces[4] = 1;
  body.forces = SampleField::view(forces);
  const Case raised = map.solved_case(body);
  Values lone = forces;
  lone.resize(raised.mesh.nodes.size());
  CHECK(values_of(raised.forces) == lone);

  Random random(1);
  for (double& force : forces) force = random.normal();
  const auto given = resultant_of(body.mesh, forces), kept = resultant_of(raised.mesh, values_of(raised.forces));
  for (int k = 0; k < 6; ++k) CHECK(kept[k] == Approx(given[k]).margin(1e-12));
}

TEST_CASE("a new node is held within a support, and not between two") {
  const auto check = [](const std::array<Index, 3>& cells, const auto& is_held) {
    Case body = cut_block({4}, cells, {4, 4, 4});
    hold_where(body, {2}, is_held);
    require_held(body, is_held);
  };
  const auto at_end = [](double x) { return x == 0 || x == 4; };
  SECTION("two sides that meet, either way across the diagonals") {
    check({4, 4, 2}, [](const Point& x) { return x[0] == 0 || x[1] == 0; });
    check({4, 4, 2}, [](const Point& x) { return x[0] == 0 || x[1] == 4; });
  }
  SECTION("the whole surface, around chords") {
    check({2, 2, 2}, [&](const Point& x) { return at_end(x[0]) || at_end(x[1]) || at_end(x[2]); });
  }
  SECTION("the rim of a plate") {
    check({4, 4, 1}, [&](const Point& x) { return x[2] == 0 && (at_end(x[0]) || at_end(x[1])); });
  }
  SECTION("a line that starts at a face") {
    check({4, 4, 2}, [](const Point& x) { return x[0] == 0 || (x[1] == 0 && x[2] == 0 && x[0] <= 3); });
  }
  SECTION("a plane within the body") {
    check({4, 4, 4}, [](const Point& x) { return x[0] == 2 && x[1] >= 1 && x[1] <= 3; });
  }
  SECTION("every node, for plane strain") {
    check({2, 2, 1}, [](const Point&) { return true; });
  }
}

TEST_CASE("prescribed displacements are interpolated, at small and large deformation") {
  Case body = cut_block({4}, {2, 2, 2}, {1, 1, 1});
  if (GENERATE(false, true)) body.material = Material::named("neo-hookean");
  hold_where(body, {0, 1, 2}, [](const Point& x) {
    return dot(x - Point{0.5, 0.5, 0.5}, x - Point{0.5, 0.5, 0.5}) > 0;
  });
  Values exact(body.fixed.size()), prescribed(exact.size());
  for (Index k = 0; k < std::ssize(exact); ++k) {
    exact[k] = dot(position(body.mesh, k / 3), Point{0.1, -0.05, 0.02 * static_cast<double>(k % 3)});
    prescribed[k] = body.fixed[k] * exact[k];
  }
  body.prescribed = SampleField(prescribed);
  const OwnedSample found = solution_of(body);
  for (std::size_t k = 0; k < exact.size(); ++k) REQUIRE(found.displacement[k] == Approx(exact[k]).margin(1e-9));
}

TEST_CASE("a mixed mesh keeps its voids, and the sides of its materials, whether it is raised or not") {
  Case bar = cut_block({6, 8}, {2, 2, 3}, {1, 1, 3}, 0);
  if (GENERATE(false, true)) bar.settings.element = ElementKind::full;
  const Mesh& mesh = bar.mesh;
  Values young, forces;
  for (Index element = 0; element < mesh.element_count(); ++element) {
    const double z = detail::centroid(mesh, element)[2];
    young.push_back(z < 1 ? 0 : z < 2 ? 1000 : 9000);
  }
  bar.young = SampleField(young);
  hold_where(bar, {0, 1, 2}, [](const Point& x) { return x[2] == 1; });
  add_traction(forces, mesh, 2, 3, {0, 0, 2});
  bar.forces = SampleField(forces);

  struct Sides final : ResultSink {
    void add_sample(const SampleResult& result) override {
      nodal = copy_of(result.stress);
      others = copy_of(result.side_stress);
      rows.assign(result.corner_sides.begin(), result.corner_sides.end());
    }
    Values nodal, others;
    std::vector<Index> rows;
  } sides;
  solve(bar, sides);
  REQUIRE(sides.rows.size() == mesh.elements.size());
  for (std::int32_t corner = 0; corner < std::ssize(mesh.elements); ++corner) {
    const Index node = mesh.elements[corner], row = sides.rows[corner];
    if (node == Mesh::no_node || young[mesh.element_at(corner)] == 0) continue;
    REQUIRE((row < 0 ? sides.nodal[6 * node + 2] : sides.others[6 * row + 2]) == Approx(2));
  }
}

TEST_CASE("a model of a raised mesh predicts at the user's nodes") {
  Case beam = cantilever_of({4}, {5, 1, 1});
  const bool is_free = GENERATE(false, true);
  Values forces = values_of(beam.forces), young(4 * beam.mesh.element_count());
  if (is_free) {
    beam.fixed.clear();
    forces.assign(forces.size(), 0);
    for (const double end : {0, 10}) add_traction(forces, beam.mesh, 0, end, {end - 5, 0, 0});
    beam.forces = SampleField(forces);
  }
  std::iota(young.begin(), young.end(), 1000);
  beam.young = SampleField(young, 4);
  beam.settings.steps = 2;
  beam.settings.channels = 4;
  beam.settings.depth = 1;
  const OwnedSample solved = solution_of(beam);
  CHECK_NOTHROW(plan(beam));
  const Model model = model_of(beam);
  CHECK(model.mesh.elements == beam.mesh.elements);

  beam.settings.tolerance = 1e-7;
  Results predicted;
  predict(model, beam, predicted);
  Predictor predictor(model, one_thread);
  const Values looped = copy_of(predictor.predict(SampleArrays(beam, 0), 1e-7).displacement);
  REQUIRE(looped.size() == solved.displacement.size());
  for (std::size_t k = 0; k < looped.size(); ++k) {
    REQUIRE(predicted.samples.at(0).displacement[k] == Approx(solved.displacement[k]).margin(1e-7));
    REQUIRE(looped[k] == Approx(solved.displacement[k]).margin(1e-7));
  }
}

TEST_CASE("observations are missing at the new nodes") {
  Case body = cut_block({4}, {1, 1, 1}, {1, 1, 1});
  body.observed_displacement = SampleField(Values(body.mesh.nodes.size(), 1));
  const Values observed = values_of(detail::CaseMap{.is_raised = true}.solved_case(body).observed_displacement);
  REQUIRE(observed.size() == 3 * std::size_t{27});
  for (std::size_t k = 0; k < observed.size(); ++k) REQUIRE(std::isnan(observed[k]) == (k >= body.mesh.nodes.size()));
}

}  // namespace fempinn::test
