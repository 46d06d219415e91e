#include "sources.hpp"

namespace fempinn::test {
namespace {

Xyz total_of_step(const std::string& history, const std::string& model = "") {
  return total_force(read_deck_text(bar_deck(history, model)));
}

/// Instance A is the bar. B is moved by (10, 0, 0) and then turned a quarter about the z axis through (1, 0, 0).
std::string assembled_deck(const std::string& history, const std::string& assembly_sets = "") {
  return "*Part, name=Spare\n*Element, type=C3D4\n1, 1, 2, 3, 4\n*End Part\n*Part, name=Bar\n" + bar_mesh +
         "*Surface, name=Tip\n2, S4\n*Solid Section, elset=BAR, material=STEEL\n,\n*End Part\n"
         "*Assembly, name=Rig\n*Instance, name=A, part=BAR\n*End Instance\n"
         "*Instance, name=\"B 1\", part=Bar\n10., 0., 0.\n1., 0., 0., 1., 0., 5., 90.\n*End Instance\n" +
         assembly_sets + "*End Assembly\n*Material, name=Steel\n*Elastic\n200., 0.25\n*Step\n*Static\n" + history +
         "*End Step\n";
}

}  // namespace

TEST_CASE("Named kinds of boundary hold the right components") {
  const std::pair<std::string, std::string> kinds[] = {{"ENCASTRE", "xyz"}, {"PINNED", "xyz"}, {"XSYMM", "x"},
                                                       {"YSYMM", "y"},      {"ZSYMM", "z"},    {"XASYMM", "yz"},
                                                       {"YASYMM", "xz"},    {"ZASYMM", "xy"}};
  for (const auto& [kind, held] : kinds) {
    CHECK(held_at(read_deck_text(bar_deck("*BOUNDARY\n7, " + kind + "\n")), 7) == held);
  }
}

TEST_CASE("The step changes or removes the supports from before it") {
  const std::string before = "*BOUNDARY\nLEFT, 1, 3\n9, 1, 2\n";
  const Case changed = read_deck_text(bar_deck("*BOUNDARY\n9, 2, 3, 0.5\n", before));
  CHECK(held_at(changed, 1) == "xyz");
  const std::vector<double> values = values_of(changed.prescribed);
  CHECK(Xyz{values[24], values[25], values[26]} == Xyz{0, 0.5, 0.5});
  CHECK_THAT(notes_of(changed), !mentions("second displacement"));

  const Case renewed = read_deck_text(bar_deck("*BOUNDARY, OP=NEW\n1, 1\n*BOUNDARY, OP=NEW\n2, 2\n", before));
  CHECK(held_at(renewed, 1) == "x");
  CHECK(held_at(renewed, 2) == "y");
  CHECK(held_at(renewed, 9).empty());

  const Case twice = read_deck_text(bar_deck("*BOUNDARY\n1, 1, 1, 2.\nLEFT, 1, 1, 3.\n"));
  CHECK(values_of(twice.prescribed)[0] == 3);
  CHECK_THAT(notes_of(twice), mentions("line 31: *BOUNDARY gives node 1 a second displacement along x"));
}

TEST_CASE("Loads within the step add up") {
  CHECK(total_of_step("*CLOAD\n9, 1, 1.\n9, 1, 2.\n9, 4, 0.\n*CLOAD, OP=NEW\n9, 1, 4.\n") == Xyz{7, 0, 0});
  CHECK(nearly(total_of_step("*DLOAD\n2, P4, 1.\n*DLOAD, OP=NEW\n2, P4, 2.\n"), {-36, 0, 0}));
  const Case repeated = read_deck_text(bar_deck("*CLOAD\nRIGHT, 1, 1.\n", "*NSET, NSET=RIGHT\n9\n"));
  CHECK(total_force(repeated) == Xyz{4, 0, 0});
  CHECK_THAT(notes_of(repeated), mentions("lists a member twice"));
}

TEST_CASE("Pressures push into each of the six faces") {
  const Xyz expected[] = {{0, 0, 3}, {0, 0, -3}, {0, 4, 0}, {-12, 0, 0}, {0, -4, 0}, {12, 0, 0}};
  for (int face = 1; face <= 6; ++face) {
    const std::string number = std::to_string(face);
    const std::string surface = "*SURFACE, NAME=S\n1, S" + number + "\n";
    CHECK(nearly(total_of_step("*DLOAD\n1, P" + number + ", 1.\n"), expected[face - 1]));
    CHECK(nearly(total_of_step("*DSLOAD\nS, P, 1.\n", surface), expected[face - 1]));
    CHECK(nearly(total_of_step("*DLOAD\nS, P, 1.\n", surface), expected[face - 1]));
  }
  // With no face given, a surface is all of its elements' free faces.
  CHECK(nearly(total_of_step("*DSLOAD\nS, P, 1.\n", "*ELSET, ELSET=ONE\n1\n*SURFACE, NAME=S\nONE,\n"), {12, 0, 0}));
}

TEST_CASE("Tractions and body forces are consistent") {
  CHECK(nearly(total_of_step("*DLOAD\nBAR, TRVEC2, 5., 0., 6., 8.\n"), {0, 18, 24}));
  CHECK(nearly(total_of_step("*DSLOAD, FOLLOWER=NO\nS, TRVEC, 2., 1.\n", "*SURFACE, NAME=S\n2, S4\n"), {24, 0, 0}));
  CHECK(nearly(total_of_step("*DLOAD\nBAR, BX, 1.\n1, BY, 2.\n2, bz, -1.\n"), {24, 24, -12}));
  CHECK(nearly(total_of_step("*DLOAD\n, GRAV, 10., 0., 0., -2.\n"), {0, 0, -1200}));

  const std::string light =
      "*MATERIAL, NAME=FOAM\n*ELASTIC\n1.\n*DENSITY\n1.\n*ELSET, ELSET=END\n2\n"
      "*SOLID SECTION, ELSET=END, MATERIAL=FOAM\n";
  const Case two = read_deck_text(bar_deck("*DLOAD\nBAR, GRAV, 2., 1., 0., 0.\n", light));
  CHECK(values_of(two.young) == std::vector{200.0, 1.0});
  CHECK(two.poisson == std::vector{0.25, 0.0});
  CHECK(nearly(force_at(two, 1), {15, 0, 0}));
  CHECK(nearly(force_at(two, 5), {18, 0, 0}));
  CHECK_THAT(notes_of(two), mentions("the later holds"));

  // On a trapezium with parallel sides a and b and height h, a corner of side a takes h (2 a + b) / 12.
  const std::string tapered = replaced(bar_deck("*DLOAD\n2, P1, 1.\n2, BX, 1.\n"), "11, 2., 3., 0.\n12, 2., 3., 4.",
                                       "11, 2., 9., 0.\n12, 2., 9., 4.");
  CHECK(nearly(force_at(read_deck_text(tapered), 9), {3.5, 0, 1.75}));
  CHECK(nearly(force_at(read_deck_text(tapered), 5), {2.5, 0, 1.25}));
}

TEST_CASE("Skins carry loads onto the faces that they lie on") {
  const std::string skins =
      "*ELEMENT, TYPE=SFM3D4, ELSET=IN\n7, 9, 10, 12, 11\n*ELEMENT, TYPE=SFM3D4R, ELSET=OUT\n"
      "8, 12, 10, 9, 11\n*SURFACE SECTION, ELSET=IN\n"
      "*SURFACE, NAME=OUTSIDE\nIN, SNEG\nOUT, SPOS\n*SURFACE, NAME=BOTH\nIN\n";
  CHECK(read_deck_text(bar_deck("", skins)).mesh.element_count() == 2);
  CHECK(nearly(total_of_step("*DLOAD\nIN, TRVEC, 1., 0., 0., -1.\nOUT, TRVEC, 1., 0., 0., -1.\n", skins), {0, 0, -24}));
  CHECK(nearly(total_of_step("*DSLOAD\nOUTSIDE, P, 1.\n", skins), {-12, 0, 0}));
  CHECK(nearly(total_of_step("*DLOAD\nIN, P, 1.\n", skins), {-12, 0, 0}));

  const Case pulled = read_deck_text(bar_deck("*DLOAD\nOUT, P, 1.\n", skins));
  CHECK(nearly(total_force(pulled), {12, 0, 0}));
  CHECK_THAT(notes_of(pulled), mentions("pulls the solid outward"));
  CHECK_THROWS_WITH(total_of_step("*DSLOAD\nBOTH, P, 1.\n", skins), mentions("SPOS or SNEG"));
}

TEST_CASE("A set takes in another as it stands at the time") {
  const std::string sets =
      "*NSET, NSET=A\n9\n*NSET, NSET=B\nA\n*NSET, NSET=A, GENERATE\n2, 8, 3\n"
      "*ELSET, ELSET=A\n2\n*NSET, NSET=C, ELSET=A\n";
  CHECK(total_of_step("*CLOAD\nA, 1, 1.\nB, 2, 1.\nC, 3, 1.\n", sets) == Xyz{4, 1, 8});
}

TEST_CASE("Each element gets the kind that the deck's own solver would use") {
  using enum ElementKind;
  const std::tuple<std::string, ElementKind, ElementKind> types[] = {
      {"C3D8", full, bbar},          {"C3D8S", bbar, bbar},         {"C3D8I", incompatible, enhanced},
      {"C3D8R", enhanced, enhanced}, {"C3D8H", enhanced, enhanced}, {"C3D8IH", enhanced, enhanced},
      {"C3D8RH", enhanced, enhanced}};
  for (const auto& [type, calculix, abaqus] : types) {
    const Case bar = read_deck_text(replaced(bar_deck(""), "C3D8", type));
    CHECK(bar.settings.element == calculix);
    CHECK(bar.mesh.element_kinds.empty());
    CHECK_THAT(notes_of(bar), mentions("2 " + type) && mentions(name_of(calculix)));
    CHECK(read_deck_text(replaced(assembled_deck(""), "C3D8", type)).settings.element == abaqus);
  }
  const Case mixed = read_deck_text(replaced(bar_deck(""), "2, 5, 9", "*ELEMENT, TYPE=C3D8H, ELSET=BAR\n2, 5, 9"));
  CHECK(mixed.settings.element == listed);
  CHECK(mixed.mesh.element_kinds == std::vector{full, enhanced});
  CHECK_THAT(notes_of(mixed), mentions("1 C3D8 to 'full', 1 C3D8H to 'enhanced'"));
}

TEST_CASE("The faces of a mirrored deck keep their labels, and pressures push into them") {
  const auto reflected = [](const std::string& deck) { return replaced(deck, ", 3., ", ", -3., "); };
  for (int face = 1; face <= 6; ++face) {
    const std::string number = std::to_string(face), surface = "*SURFACE, NAME=S\n1, S" + number + "\n";
    for (const std::string& load : {"*DLOAD\n1, P" + number + ", 1.\n", std::string("*DSLOAD\nS, P, 1.\n")}) {
      const Case plain = read_deck_text(bar_deck(load, surface));
      const Case mirrored = read_deck_text(reflected(bar_deck(load, surface)));
      CHECK_THAT(notes_of(mirrored), mentions("the whole mesh is mirrored"));
      for (int id = 1; id <= 12; ++id) {
        const auto [x, y, z] = force_at(plain, id);
        CHECK(nearly(force_at(mirrored, id), {x, -y, z}));
      }
    }
  }
}

TEST_CASE("One mirrored body is reordered, and one inverted element among sound ones is refused") {
  const std::string cube =
      "*NODE\n21, 5, 0, 0\n22, 6, 0, 0\n23, 6, 1, 0\n24, 5, 1, 0\n25, 5, 0, -1\n26, 6, 0, -1\n27, 6, 1, -1\n"
      "28, 5, 1, -1\n*ELEMENT, TYPE=C3D8, ELSET=BAR\n3, 21, 22, 23, 24, 25, 26, 27, 28\n";
  const Case two = read_deck_text(bar_deck("*DLOAD\n1, P1, 1.\n3, P1, 1.\n", cube));
  CHECK_THAT(notes_of(two), mentions("the corners of its 1 element were reordered"));
  CHECK(nearly(force_at(two, 1), {0, 0, 0.75}));
  CHECK(nearly(force_at(two, 21), {0, 0, -0.25}));
  CHECK_THROWS_WITH(read_deck_text(replaced(bar_deck(""), "1, 1, 5, 7, 3, 2, 6, 8, 4", "1, 2, 6, 8, 4, 1, 5, 7, 3")),
                    mentions("element 1 is inverted"));
}

TEST_CASE("What CalculiX passes over at the end of a line is passed over") {
  const Case plain = read_deck_text(bar_deck(""));
  for (const char* node : {"12, 2., 3., 4., 0., 0., 0.", "12,2,3,4,0,0,1", "12, 2, 3, 4, 7"}) {
    check_same_case(read_deck_text(replaced(bar_deck(""), "12, 2., 3., 4.", node)), plain);
  }
  const Case spare = read_deck_text(replaced(bar_deck(""), "2, 6, 8, 4", "2, 6, 8, 4, 0, 99"));
  check_same_case(spare, plain);
  CHECK_THAT(notes_of(spare), mentions("the entries after them are passed over"));
}

TEST_CASE("Instances are translated, then rotated, and keep their own ids") {
  const Case rig = read_deck_text(assembled_deck("*Dsload\n\"B 1\".Tip, P, 1.\n"));
  REQUIRE(rig.mesh.node_count() == 24);
  CHECK(rig.mesh.element_ids == std::vector<std::int64_t>{1, 2, 1, 2});
  CHECK(rig.mesh.elements[16] == 12);
  const double* last = &rig.mesh.nodes[3 * 23];  // (2, 3, 4) in the part.
  CHECK(nearly({last[0], last[1], last[2]}, {-2, 11, 4}));
  CHECK(nearly(total_force(rig), {0, -12, 0}));
  CHECK(rig.mesh.node_name(23) == "12 of B 1");
  CHECK(rig.mesh.element_name(1) == "2 of A");
  Mesh imported = rig.mesh;
  imported.parts.clear();
  CHECK(imported.element_name(3) == "2 (row 3, from 0)");
  CHECK_THROWS_WITH(read_deck_text(replaced(assembled_deck(""), "9, 2., 0., 0.\n10, 2.", "9, -9., 0., 0.\n10, -9.")),
                    mentions("element 2 of A"));
}

TEST_CASE("Names belong to a part or to the assembly") {
  const std::string sets =
      "*Nset, nset=RIGHT, instance=A\n1\n*Nset, nset=RIGHT, instance=\"B 1\"\nLEFT\n"
      "*Nset, nset=Mixed\nA.5, A.RIGHT\n*Node\n1, 50., 50., 50.\n";
  const auto loaded_nodes = [&](const std::string& name) {
    const std::vector<double> forces =
        values_of(read_deck_text(assembled_deck("*Cload\n" + name + ", 1, 1.\n", sets)).forces);
    std::vector<int> nodes;
    for (int node = 0; node < 25; ++node) {
      if (forces[3 * node] != 0) nodes.push_back(node);
    }
    return nodes;
  };
  CHECK(loaded_nodes("Right") == std::vector{0, 12, 13, 14, 15});
  CHECK(loaded_nodes("a.right") == std::vector{8, 9, 10, 11});
  CHECK(loaded_nodes("Rig.\"B 1\".RIGHT") == std::vector{20, 21, 22, 23});
  CHECK(loaded_nodes("Rig.Mixed") == std::vector{4, 8, 9, 10, 11});
  CHECK(loaded_nodes("\"B 1\".3") == std::vector{14});
  CHECK_THROWS_WITH(loaded_nodes("1"), mentions("which no element uses"));
  CHECK_THROWS_WITH(loaded_nodes("2"), mentions("say which instance"));
  CHECK_THROWS_WITH(loaded_nodes("LEFT"), mentions("'A.LEFT'"));
}

}  // namespace fempinn::test
