#include "sources.hpp"

namespace fempinn::test {
namespace {

/// Lines 2 to 4.
const std::string steel_table = "[[material]]\nyoung = 200\npoisson = 0.25\n";

Case bar_with_load(const std::string& load, const std::string& mesh = bar_gmsh, const std::string& name = "bar.msh") {
  return read_problem_text(steel_table + "[[load]]\n" + load, mesh, name);
}

}  // namespace

TEST_CASE("A problem file's materials name their models") {
  const std::string rubber = steel_table + "model = 'Neo Hookean'\n", load = "[[load]]\nbody_force = [0, 0, 1]\n";
  CHECK(read_problem_text(rubber + load).material.value().name() == "neo-hookean");
  CHECK_FALSE(read_problem_text(steel_table + "model = 'linear'\n" + load).material);
  CHECK_THROWS_WITH(read_problem_text(steel_table + "model = 'ogden'\n" + load),
                    mentions("line 5: unknown model 'ogden'"));
  const Case mixed = read_problem_text(rubber + steel_table + "region = 'first'\n" + load);
  CHECK((mixed.material && mixed.laws.list.at(0).name() == "neo-hookean" && mixed.laws.list.at(1).name() == "linear"));
}

TEST_CASE("A problem file and its ordinary variants give the case of the same deck") {
  const std::string file = steel_table + R"([[support]]
on = "left"
[[support]]
on = "edge"
components = "y"
displacement = [0, 0.5, 0]
[[load]]
on = "right"
traction = [0, 0, -2]
)";
  const Case deck = read_deck_text(
      bar_deck("*BOUNDARY\nLEFT, PINNED\n9, 2, 2, 0.5\n10, 2, 2, 0.5\n*DLOAD\n2, TRVEC4, 2., 0, 0, -1\n"));
  check_same_case(read_problem_text(file), deck);
  const std::pair<const char*, const char*> changes[] = {{"\n", " # note\r\n\r\n"},
                                                         {"[[material]]", "[Material]"},
                                                         {"young = 200", "Young = \"2d2\""},
                                                         {"\"left\"", "\" LEFT \""},
                                                         {"\"left\"", "1"},
                                                         {"\"left\"", "['Surface 1']"},
                                                         {"\"left\"", "{ x = 0 }"},
                                                         {"\"right\"", "{ x = 'MAX' }"},
                                                         {"\"y\"", "['Y']"},
                                                         {"[0, 0.5, 0]", "0.5"},
                                                         {"[0, 0, -2]", "[\n  0.0,\n  0,\n  -2e0,\n]"}};
  for (const auto& [from, to] : changes) {
    INFO(to);
    check_same_case(read_problem_text(replaced(file, from, to)), deck);
  }
}

TEST_CASE("Each kind of load gives consistent forces") {
  CHECK(nearly(total_force(bar_with_load("on = ['left', 9]\npressure = 2")), {24, 0, -6}));
  CHECK(nearly(total_force(bar_with_load("on = 'right'\npressure = 1")), {-12, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = 'right'\npressure = 1", replaced(bar_gmsh, "9 10 12 11", "11 12 10 9"))),
               {-12, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = 'middle'\ntraction = [1, 0, 0]")), {12, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("body_force = [0, 1, 0]")), {0, 24, 0}));
  CHECK(nearly(force_at(bar_with_load("on = 'second'\nbody_force = [0, 1, 0]"), 5), {0, 1.5, 0}));

  // A total is shared by area, equally over nodes, and by volume.
  const Case shared = bar_with_load("on = ['right', 9]\nforce = [0, 0, 60]");
  CHECK(nearly(force_at(shared, 9), {0, 0, 12}));
  CHECK(nearly(force_at(shared, 2), {0, 0, 3}));
  CHECK_THAT(notes_of(shared), mentions("force of line 7 acts on 2 faces") && mentions("total load is (0, 0, 60)"));
  CHECK(nearly(force_at(bar_with_load("on = 'edge'\nforce = [4, 0, 0]"), 10), {2, 0, 0}));
  CHECK(nearly(force_at(bar_with_load("on = ['first', 'second']\nforce = [16, 0, 0]"), 5), {2, 0, 0}));
}

TEST_CASE("Planes and boxes select nodes, boundary faces and elements") {
  CHECK(nearly(force_at(bar_with_load("on = { x = 2, y = 3, z = 4 }\nforce = [1, 0, 0]"), 12), {1, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = { x = [1, 'max'] }\npressure = 1")), {-12, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = { z = 'max', in = 'first' }\npressure = 1")), {0, 0, -3}));
  CHECK(nearly(total_force(bar_with_load("on = { z = 3.99, tolerance = 0.02 }\npressure = 1")), {0, 0, -6}));
  const Case two = read_problem_text(steel_table + "[[material]]\nregion = { x = [1, 9] }\nyoung = 7\npoisson = 0");
  CHECK(values_of(two.young) == std::vector{200.0, 7.0});
  CHECK(two.poisson == std::vector{0.25, 0.0});
}

TEST_CASE("A problem file takes the mesh and the sets of any deck") {
  const std::string deck = replaced(bar_mesh, "C3D8", "DC3D8") +
                           "*ELEMENT, TYPE=CPS4, ELSET=Top\n7, 2, 6, 8, 4\n*ELEMENT, TYPE=T3D2, ELSET=Edge\n8, 9, 10\n"
                           "*ELSET, ELSET=LEFT\n1\n*SURFACE, NAME=End\n2, S4\n*SURFACE, NAME=Spot, TYPE=NODE\n12\n";
  const std::string thermal = deck + "*TIE\n*STEP\n*HEAT TRANSFER\n*BOUNDARY\nLEFT, 11\n*END STEP\n";
  const auto total = [&](const std::string& load) { return total_force(bar_with_load(load, thermal, "bar.INP")); };
  CHECK(nearly(total("on = ['top', 'End']\npressure = 1"), {-12, 0, -3}));
  CHECK(nearly(total("on = 'left'\npressure = 1"), {12, 0, 0}));
  CHECK(nearly(total("on = 'left'\nbody_force = [1, 0, 0]"), {12, 0, 0}));
  CHECK(nearly(force_at(bar_with_load("on = ['Edge', 'Spot']\nforce = [3, 0, 0]", thermal, "bar.inp"), 12), {1, 0, 0}));
  const Case held = read_problem_text(steel_table + "[[support]]\non = 'LEFT'", thermal, "bar.inp");
  CHECK(held_at(held, 1) == "xyz");
  CHECK(held_at(held, 5).empty());
  CHECK(!held.settings.element);

  const std::string part = "*PART, NAME=P\n" + deck + "*END PART\n";
  const std::string rig = part + "*INSTANCE, NAME=A, PART=P\n*END INSTANCE\n*INSTANCE, NAME=B, PART=P\n*END INSTANCE\n";
  CHECK(nearly(total_force(bar_with_load("on = 'End'\npressure = 1", part, "p.inp")), {-12, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = ['A.End', 'B.End']\npressure = 1", rig, "p.inp")), {-24, 0, 0}));
  CHECK(nearly(total_force(bar_with_load("on = 'B'\nbody_force = [1, 0, 0]", rig, "p.inp")), {24, 0, 0}));
  CHECK_THROWS_WITH(bar_with_load("on = 'End'\npressure = 1", rig, "p.inp"),
                    mentions("ambiguous") && mentions("'A.End', 'B.End'"));
  CHECK_THROWS_WITH(bar_with_load("", deck + "*ELEMENT, TYPE=C3D5\n", "p.inp"), mentions("'C3D5'"));
  CHECK_THROWS_WITH(bar_with_load("", deck + "*NMAP, NSET=ALL\n", "p.inp"), mentions("*NMAP"));
}

TEST_CASE("A deck's mesh is not taken without what else passes force in it") {
  const std::pair<std::string, std::string> links[] = {
      {"*TIE, NAME=T\nA, B\n", "line 21: *TIE"},
      {"*EQUATION\n2\n1, 1, 1., 2, 1, -1.\n", "line 21: *EQUATION"},
      {"*EQUATION, INPUT=more.inp\n", "line 21: *EQUATION"},
      {"*MPC\nBEAM, 1, 12\n", "line 21: *MPC"},
      {"*Rigid Body, nset=RIGHT, ref node=1\n", "line 21: *RIGID BODY"},
      {"*COUPLING, REF NODE=1, SURFACE=S\n*KINEMATIC\n", "line 21: *COUPLING"},
      {"*CONTACT PAIR, INTERACTION=I\nA, B\n", "line 21: *CONTACT PAIR"},
      {"*STEP\n*CONTACT\n*END STEP\n", "line 22: *CONTACT"},
      {"*ELEMENT, TYPE=SPRINGA\n3, 1, 12\n", "line 21: *ELEMENT of type 'SPRINGA'"},
      {"*ELEMENT, TYPE=B31, ELSET=A\n3, 1, 12\n*BEAM SECTION, ELSET=A\n", "line 23: *BEAM SECTION"},
      {"*ELEMENT, TYPE=T3D2, ELSET=A\n3, 1, 12\n*SOLID SECTION, ELSET=A\n", "line 23: *SOLID SECTION gives stiffness"}};
  for (const auto& [link, message] : links) {
    CHECK_THROWS_WITH(read_problem_text(steel_table, bar_mesh + link, "bar.inp"), mentions("bar.inp, " + message));
  }
  const std::string harmless =
      "*SURFACE INTERACTION, NAME=I\n*FRICTION\n0.2\n*ELEMENT, TYPE=MASS, ELSET=M\n3, 1\n*MASS, ELSET=M\n1.\n"
      "*SOLID SECTION, ELSET=BAR, MATERIAL=RUBBER\n*MATERIAL, NAME=RUBBER\n*HYPERELASTIC\n";
  CHECK(read_problem_text(steel_table, bar_mesh + harmless, "bar.inp").mesh.element_count() == 2);
}

TEST_CASE("A line that is not TOML gets its cure") {
  const std::pair<std::string, std::string> cures[] = {{"young = 1000.", "write '1000.0' for '1000.'"},
                                                       {"poisson = .3 # 1.", "write '0.3' for '.3'"},
                                                       {"force = [0, -.5, 0]", "write '-0.5' for '-.5'"},
                                                       {"young = 2.d5", "write '2.0e5' for '2.d5'"},
                                                       {"poisson = 0,3", "a decimal point"},
                                                       {"on = \u201Cleft\u201D", "curly quotes"},
                                                       {"on = \"left\u201D", "curly quotes"},
                                                       {"pressure = \u22121", "a plain minus"},
                                                       {"on = left", "Text goes in quotes"},
                                                       {"on = \"parts\\left\"", "in single quotes"}};
  for (const auto& [line, cure] : cures) {
    CHECK_THROWS_WITH(read_problem_text(line + "\n"), mentions("line 2: this is not valid TOML") && mentions(cure));
  }
  CHECK_THROWS_WITH(read_problem_text(steel_table, bar_mesh), mentions("Rename it to end in .inp"));
  CHECK_THROWS_WITH(read_problem_text(steel_table, bar_gmsh, "bar.inp"), mentions("rename it to end in .msh"));
}

TEST_CASE("Settings are read as the command line reads them") {
  const Case bar = read_problem_text(
      steel_table + "[settings]\nsteps = 2e3\nlearning-rate = 1e-4\nelement = 'bbar'\nmemory = '1MiB'");
  CHECK(bar.settings.steps == 2000);
  CHECK(bar.settings.learning_rate == 1e-4);
  CHECK(bar.settings.element == ElementKind::bbar);
  CHECK(bar.settings.memory == 1U << 20);
  CHECK(!read_problem_text("[settings]\nformulation = 'equilibrium'").young);
}

TEST_CASE("Faults in a problem file are refused with their line") {
  const std::pair<std::string, std::string> faults[] = {
      {"[[support]]\non = 'lfet'",
       "line 6: the mesh has no group or set named 'lfet'; did you mean 'left'? There are 'edge', 'left'"},
      {"[[suport]]\non = 'left'", "line 5: unknown key 'suport'; did you mean 'support'?"},
      {"[[support]]\non = 'left'\ndisplacment = 0", "line 7: unknown key 'displacment' in 'support'; did you mean"},
      {"[[support]]", "line 5: 'support' needs 'on'"},
      {"[[support]]\non = []", "line 6: 'on' is an empty list"},
      {"[[support]]\non = 'nothing here'", "line 6: 'nothing here' is empty"},
      {"[[support]]\non = { x = 0.5 }", "line 6: no node lies there; x runs from 0 to 2"},
      {"[[support]]\non = 'left'\ncomponents = 'xw'", "line 7: 'components' takes the letters"},
      {"[[support]]\non = 'left'\ncomponents = 'x'\ndisplacement = [0, 1, 0]", "line 8: the displacement along y"},
      {"[[support]]\non = 'left'\n[[support]]\non = 9\ndisplacement = [0, 0, 1]",
       "line 7: supports conflict: this one moves node 2 by 1 along z, and that of line 5 by 0"},
      {"[[material]]\nyoung = 1\npoisson = 0", "line 5: this material and that of line 2"},
      {"[[material]]\nregion = 1\nyoung = 1\npoisson = 0\n[[material]]\nregion = [2, 1]\nyoung = 1\npoisson = 0",
       "line 10: element 1 has two materials: this one and that of line 5"},
      {"region = 'first'", "element 2 has no material"},
      {"region = 'left'", "line 5: 'left' has no volume elements"},
      {"Young = 3", "given in two spellings"},
      {"[[load]]\non = 'middle'\npressure = 1", "line 6: a pressure has no inward direction"},
      {"[[load]]\non = 'edge'\ntraction = [1, 0, 0]", "line 6: 'edge' holds no whole face"},
      {"[[load]]\non = 'first'\npressure = 1", "line 6: 'first' is a volume"},
      {"[[load]]\non = ['edge', 'left']\nforce = [1, 0, 0]", "mixture"},
      {"[[load]]\non = 'left'\npressure = 1\nforce = [1, 0, 0]", "line 5: a [[load]] takes exactly one"},
      {"[[load]]\npressure = 1", "line 5: 'load' needs 'on'"},
      {"[[load]]\non = 'left'\nforce = [1, 0]", "line 7: 'force' must be three numbers"},
      {"[[load]]\non = 'left'\npressure = nan", "line 7: 'pressure' must be a finite number"},
      {"[[load]]\non = 'left'\npressure = 1,5", "line 7: this is not valid TOML"},
      {"[[<load>]]", "line 5: this is not valid TOML"},
      {"[settings]\nstpes = 3", "line 6: unknown setting 'stpes'"},
      {"[family]\nsamples = 1_000_000_000", "line 6: 'samples' must be from 1 to"},
      {"[family]\nsamples = 4\nstiffness_contrast = 0.1", "line 7: 'stiffness_contrast' must be at least 1"},
      {"a" + std::string(5000, '.'), "line 5: keys or values are nested more than 8 deep"}};
  for (const auto& [tables, message] : faults)
    CHECK_THROWS_WITH(read_problem_text(steel_table + tables), mentions(message));

  CHECK_THROWS_WITH(read_problem_text(""), mentions("there is no [[material]]"));
  CHECK_THROWS_WITH(read_problem_text(replaced(steel_table, "0.25", "0.5")), mentions("line 4: Poisson's ratio"));
  CHECK_THROWS_WITH(read_problem_text(steel_table, "", "bar.med"), mentions("meshio convert ") && mentions("bar.vtu"));
  CHECK_THROWS_WITH(bar_with_load("on = 'right'\nforce = [1, 0, 0]", replaced(bar_gmsh, "9 10 12 11", "9 10 4 3")),
                    mentions("not faces of volume elements"));
  CHECK_THROWS_WITH(bar_with_load("on = 3\nforce = [1, 0, 0]", replaced(bar_gmsh, "11 1 2 7", "11 1 2 3")),
                    mentions("'3' is ambiguous") && mentions("'curve 3', 'right'"));
}

}  // namespace fempinn::test
