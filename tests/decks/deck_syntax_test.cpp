#include <algorithm>
#include <cctype>

#include <fempinn/io/abaqus/deck.hpp>

#include "sources.hpp"

namespace fempinn::test {
namespace {

std::string loaded_bar() { return bar_deck("*BOUNDARY\nLEFT, 1, 3\n*CLOAD\nRIGHT, 3, 1.5\n"); }

}  // namespace

TEST_CASE("A deck gives its mesh, ids, material, supports and loads") {
  const Case bar = read_deck_text(loaded_bar());
  CHECK(bar.mesh.node_count() == 12);
  CHECK(bar.mesh.elements == std::vector<std::int32_t>{0, 4, 6, 2, 1, 5, 7, 3, 4, 8, 10, 6, 5, 9, 11, 7});
  CHECK(bar.mesh.element_ids == std::vector<std::int64_t>{1, 2});
  CHECK(values_of(bar.young) == std::vector{200.0, 200.0});
  CHECK(bar.poisson == std::vector{0.25, 0.25});
  CHECK(held_at(bar, 4) == "xyz");
  CHECK(held_at(bar, 5).empty());
  CHECK(!bar.prescribed);
  CHECK(force_at(bar, 12) == Xyz{0, 0, 1.5});
  CHECK_THAT(notes_of(bar), mentions("total load is (0, 0, 6)"));
}

TEST_CASE("Ordinary variants of a deck give the same case") {
  const std::string deck = loaded_bar();
  const Case clean = read_deck_text(deck);
  const std::pair<const char*, const char*> changes[] = {
      {"\n", "\r\n"},
      {"\n", "\r"},
      {"\n", ",\n"},
      {"\n", " , ,\t\n\n  \n** comment\n\t"},
      {", ", "\t ,\t"},
      {", ", ","},
      {"=", " = "},
      {"*NODE,", "\xEF\xBB\xBF*NODE,"},
      {"*CLOAD", "*NODE FILE\nU\n\xEF\xBB\xBF*CLOAD"},
      {"\n", "\n\xC2\xA0 \xE2\x80\x8B"},
      {"*NODE,", "A title\n*HEADING\nCaf\xE9, 1 = 2\n*NODE,"},
      {"*END STEP\n", "*End  Step\r\n\x1a"},
      {"1.5", "1.5d0"},
      {"1.5", "+.15D+01"},
      {"1.5", "15.-1"},
      {"1, 0., 0., 0.", "1"},
      {"2, 0., 0., 4.", "2.0,,,4"},
      {"0.25", "0.25, 293."},
      {"TYPE=C3D8, ", "\nTYPE=C3D8,\n** between\n"},
      {" GENERATE", "\nGENERATE"},
      {"GENERATE", "gen"},
      {"2, 5, 9, 11, 7, ", "2, 5, 9,\n11, 7,\n"},
      {"9, 10, 11, 12", "9\n*NSET, NSET=HALF\n10, 11\n*NSET, NSET=RIGHT\nHALF, 12"},
      {"RIGHT", "\"Right, or end\""},
      {"RIGHT", "Tip.v1.2"},
      {"RIGHT", "2D1"},
      {"LEFT, 1, 3", "LEFT, 1, 6, 0."},
      {"LEFT, 1, 3", "LEFT, 1\nLEFT, 2,, 0\nLEFT, 3, 3\nLEFT, 4, 6"},
      {"LEFT, 1, 3", "left, Encastre"},
      {"*STEP\n*STATIC\n", "*STEP, NAME=a, NLGEOM=no, INC=10\nPull it, gently\n*STATIC, SOLVER=SPOOLES\n1., 1.\n"},
      {"*END STEP", "*NODE PRINT, NSET=ALL\nU\n*Output, field\n*El File\nS\n*END STEP"},
      {"*DENSITY", "*EXPANSION, ZERO=20\n1e-5\n*CONDUCTIVITY\n14\n*DENSITY"},
      {"*STEP",
       "*MATERIAL, NAME=SPARE\n*ELASTIC, TYPE=ORTHO\n1\n*PLASTIC\n1, 0\n*AMPLITUDE, NAME=A\n0, 1\n*SYSTEM\n*STEP"},
      {"*STEP", "*NSET, NSET=STALE\n99\n*SURFACE, NAME=DIE, TYPE=SEGMENTS\nSTART, 0, 0, 1\n*STEP"}};
  for (const auto& [from, to] : changes) {
    INFO(to);
    check_same_case(read_deck_text(replaced(deck, from, to)), clean);
  }

  std::string lower = deck;
  std::transform(deck.begin(), deck.end(), lower.begin(), [](unsigned char c) { return std::tolower(c); });
  check_same_case(read_deck_text(lower), clean);

  const std::size_t elements = deck.find("*ELEMENT"), sets = deck.find("*NSET");
  check_same_case(read_deck_text(deck.substr(elements, sets - elements) + deck.substr(0, elements) + deck.substr(sets)),
                  clean);
}

TEST_CASE("Ids may have gaps, and nodes may be unused") {
  std::string deck = replaced(loaded_bar(), "12", "5000000000");
  deck = replaced(deck, "*NSET, NSET=RIGHT\n9, 10, 11, 5000000000",
                  "*NODE\n0, 7., 7., 7.\n*NSET, NSET=RIGHT, GENERATE\n9, 9000000000000000000\n*NSET, NSET=LEFT\n0");
  const Case bar = read_deck_text(deck);
  CHECK(bar.mesh.node_count() == 13);
  CHECK(force_at(bar, 5000000000) == Xyz{0, 0, 1.5});
  CHECK(total_force(bar) == Xyz{0, 0, 6});
  CHECK(held_at(bar, 0).empty());
}

TEST_CASE("Includes are put in their place") {
  const SourceFolder folder;
  const std::string deck = loaded_bar();
  const std::size_t data = deck.find('\n') + 1, elements = deck.find("*ELEMENT"), step = deck.find("*STEP");
  folder.write("My Mesh/nodes.txt", "\xEF\xBB\xBF" + deck.substr(data, elements - data));
  folder.write("My Mesh/model.inp",
               "*NODE, NSET=ALL\n*include, input=nodes.txt\n" + deck.substr(elements, step - elements));
  const Case nested =
      detail::read_deck(folder.write("a.inp", "*INCLUDE, INPUT=\"My Mesh\\model.inp\"\n" + deck.substr(step)));
  check_same_case(nested, read_deck_text(deck));
  CHECK(nested.sources.size() == 3);
  check_same_case(detail::read_deck(folder.write("b.inp", "*NODE, INPUT=My Mesh/nodes.txt\n" + deck.substr(elements))),
                  nested);

  folder.write("tie.inp", "\n*MPC\n");
  CHECK_THROWS_WITH(detail::read_deck(folder.write("c.inp", bar_deck("", "*INCLUDE, INPUT=tie.inp\n"))),
                    mentions("tie.inp, line 2: *MPC"));
}

TEST_CASE("A small deck cannot ask for much") {
  const SourceFolder folder;
  const auto include = [](int level) { return "*INCLUDE, INPUT=" + std::to_string(level) + ".inp\n"; };
  const auto repeated = [](const std::string& text, int times) {
    std::string all;
    for (int i = 0; i < times; ++i) all += text;
    return all;
  };

  SECTION("a cycle") {
    folder.write("1.inp", "*INCLUDE, INPUT=./0.inp\n");
    CHECK_THROWS_WITH(detail::read_deck(folder.write("0.inp", include(1))),
                      mentions("1.inp, line 1") && mentions("cycle"));
  }
  SECTION("a long chain") {
    for (int level = 1; level < 70; ++level) folder.write(std::to_string(level) + ".inp", include(level + 1));
    CHECK_THROWS_WITH(detail::read_deck(folder.write("0.inp", include(1))), mentions("more than 64 deep"));
  }
  SECTION("includes that multiply") {
    for (int level = 1; level < 12; ++level)
      folder.write(std::to_string(level) + ".inp", repeated(include(level + 1), 10));
    folder.write("12.inp", "**" + std::string(5000, '-'));
    CHECK_THROWS_WITH(detail::read_deck(folder.write("0.inp", include(1))), mentions("expands too far"));
  }
  SECTION("instances that multiply") {
    const std::string deck = "*PART, NAME=P\n*NODE\n" + repeated("1\n", 20000) + "*END PART\n" +
                             repeated("*INSTANCE, NAME=I, PART=P\n*END INSTANCE\n", 2000);
    CHECK_THROWS_WITH(read_deck_text(deck), mentions("expands too far"));
  }
  SECTION("a set that doubles stays a set") {
    const std::string sets = repeated("*NSET, NSET=RIGHT\nRIGHT, RIGHT\n", 100);
    CHECK(total_force(read_deck_text(bar_deck("*CLOAD\nRIGHT, 1, 1.\n", sets))) == Xyz{4, 0, 0});
  }
}

}  // namespace fempinn::test
