#include <fempinn/io/abaqus/deck.hpp>

#include "sources.hpp"

namespace fempinn::test {
namespace {

struct DeckFault {
  std::string text;
  std::string message;
};

}  // namespace

TEST_CASE("Model data that would change the answer is refused by keyword and line") {
  const DeckFault faults[] = {
      {"*Contact Pair, interaction=I\nA, B\n", "line 27: *CONTACT PAIR is not supported"},
      {"*MPC\nPLANE, 1, 2, 3, 4\n", "line 27: *MPC is not supported"},
      {"*EQUATION\n3\n1, 1, 1., 2, 1, -1.\n", "line 29: the equation lacks 1 of its terms"},
      {"*EQUATION\n1\n1, 1, 1., 2, 1, -1.\n", "line 29: the equation has more terms"},
      {"*EQUATION\n1\n1, 5, 1.\n", "line 29: *EQUATION has degree of freedom 5 of node 1"},
      {"*EQUATION\n2\nLEFT, 1, 1., ALL, 1, 1.\n", "line 29: a set in *EQUATION must have one node or as many"},
      {"*TIE, NAME=T\nA, B\n", "line 28: there is no surface named 'A'"},
      {"*RIGID BODY, NSET=LEFT, REF NODE=RIGHT\n", "line 27: the REFNODE of *RIGID BODY must be one node"},
      {"*COUPLING, REF NODE=1, SURFACE=S\n", "line 27: *COUPLING needs *KINEMATIC or *DISTRIBUTING"},
      {"*KINEMATIC\n", "line 27: *KINEMATIC must follow *COUPLING"},
      {"*TRANSFORM, NSET=LEFT\n0, 1, 0, 0, 2, 0\n", "line 28: these points give *TRANSFORM no axes"},
      {"*TRANSFORM, NSET=LEFT, TYPE=S\n0, 1, 0, 1, 0, 0\n", "line 27: *TRANSFORM with 'TYPE=S'"},
      {"*SYSTEM\n1., 0., 0.\n", "line 27: *SYSTEM"},
      {"*NGEN\n1, 5\n", "line 27: *NGEN"},
      {"*BOUNDRY\nLEFT, 1\n", "line 27: *BOUNDRY is unknown"},
      {"*INITIAL CONDITIONS, TYPE=STRESS\nBAR, 1.\n", "line 27: *INITIAL CONDITIONS with 'TYPE=STRESS'"},
      {"*NODE, SYSTEM=C\n20, 1, 90, 0\n", "line 27: *NODE with 'SYSTEM=C'"},
      {"*ELEMENT, TYPE=C3D5\n3, 1, 2, 4, 3, 5\n", "line 27: *ELEMENT of type 'C3D5'"},
      {"*ELEMENT, TYPE=S4R, ELSET=A\n3, 1, 2, 4, 3\n*SHELL SECTION, ELSET=A\n", "line 29: *SHELL SECTION"},
      {"*ELEMENT, TYPE=T3D2, ELSET=BAR\n3, 1, 12\n", "line 26: *SOLID SECTION gives stiffness to element 3"},
      {"*ELEMENT, TYPE=SPRINGA\n3, 1, 12\n", "line 27: *ELEMENT of type 'SPRINGA'"},
      {"*ELEMENT, TYPE=C3D8\n3, 1, 5, 7, 3, 2, 6, 8, 4, 4, 1, 5, 7, 3, 2, 6, 8, 4\n", "element 3 has 17 nodes"},
      {"*NODE\n20, 0.5, 1,5, 2.\n", "line 28: the line has 5 values"},
      {"*PLASTIC, HARDENING=KINEMATIC\n1., 0.\n", "line 27: *PLASTIC with HARDENING='KINEMATIC'"},
      {"*PLASTIC\n2., 0.\n1., 0.1\n", "line 29: along *PLASTIC"},
      {"*HYPERELASTIC\n1., 1., 1.\n", "line 27: material 'STEEL' has both"},
      {"*CREEP\n", "line 27: *CREEP is not supported"},
      {"*STEP, NLGEOM\n*STATIC\n*END STEP\n*STEP, NLGEOM=NO\n", "line 30: *STEP with another NLGEOM"},
      {"*STEP\n*HEAT TRANSFER, STEADY STATE\n*END STEP\n", "line 31: *STATIC and *HEAT TRANSFER in one deck"},
      {"*CLOAD\n9, 1, 1.\n", "line 27: *CLOAD must stand between"},
      {"*NODE\n7, 0., 0., 0.\n", "line 28: node 7 is defined twice"},
      {"*ELEMENT, TYPE=C3D8\n2, 1, 5, 7, 3, 2, 6, 8, 4\n", "line 28: element 2 is defined twice"},
      {"*ELEMENT, TYPE=C3D8\n3, 1, 5, 7, 3, 2, 6, 8, 4\n", "gives a material to element 3"},
      {"*ELEMENT, TYPE=C3D8\n3, 1, 5, 7, 3, 2, 6, 8, 44\n", "line 28: element 3 has node 44"},
      {"*ELEMENT, TYPE=C3D8\n3, 1, 5, 7, 3, 2, 6, 8\n4, 1, 5, 7, 3, 2, 6, 8, 4\n", "line 28: element 3 has 7 nodes"},
      {"*NODE NSET=A\n", "line 27: a keyword and its parameters are separated by commas"},
      {"*ELEMENT\n", "line 27: *ELEMENT needs TYPE="},
      {"*NODE\n20, 0,5, 1,0, 2,0\n", "line 28: the line has 7 values"},
      {"*NODE\n20; 0.5; 1; 2\n", "separated by commas"},
      {"*NODE\n20, nan, 0, 0\n", "line 28: a coordinate must be a finite number"},
      {"*NSET, NSET=A, GENERATE\n1, 9, 0\n", "line 28: GENERATE cannot count"},
      {"*NSET, NSET=A\n1 2\n", "line 28: there is no node set named '1 2'"},
      {"*NSET, NSET=A, INSTANCE=B\n1\n", "line 27: there is no *INSTANCE named 'B'"},
      {"*SURFACE, NAME=A\n1, S7\n", "line 28: a solid has at most the faces S1 to S6"},
      {"*SOLID SECTION, ELSET=BAR, MATERIAL=STEAL\n", "did you mean 'STEEL'?"},
      {"*PART, NAME=P\n", "line 28: *STEP cannot stand inside the *PART of line 27"},
      {"*INSTANCE, NAME=I, PART=P\n*END INSTANCE\n", "line 27: there is no *PART named 'P'"},
      {"*INCLUDE, INPUT=absent.inp\n", "line 27: *INCLUDE names 'absent.inp'"}};
  for (const auto& [model, message] : faults) CHECK_THROWS_WITH(read_deck_text(bar_deck("", model)), mentions(message));
}

TEST_CASE("History data that would change the answer is refused by keyword and line") {
  const DeckFault faults[] = {
      {"*FILM\nBAR, F1, 0., 1.\n", "line 29: *FILM is not supported in a step of *STATIC"},
      {"*CLOAD, AMPLITUDE=A\n9, 1, 1.\n", "line 29: *CLOAD with 'AMPLITUDE=A'"},
      {"*BOUNDARY, TYPE=VELOCITY\n9, 1, 1, 1.\n", "line 29: *BOUNDARY with 'TYPE=VELOCITY'"},
      {"*DSLOAD, ORIENTATION=O\n", "line 29: *DSLOAD with 'ORIENTATION=O'"},
      {"*BOUNDARY\nLEFT, 11, 11, 20.\n", "line 30: *BOUNDARY on the temperature"},
      {"*BOUNDARY\nLEFT, 4, 4, 0.1\n", "line 30: *BOUNDARY prescribes a rotation"},
      {"*BOUNDARY\nLEFT, 1, 0.1\n", "line 30: the last degree of freedom must be a whole number"},
      {"*BOUNDARY\nLEFT, ENCASTER\n", "did you mean 'ENCASTRE'?"},
      {"*BOUNDARY\nLEFFT, 1\n",
       "line 30: there is no node set named 'LEFFT'; did you mean 'LEFT'? There are 'ALL', 'LEFT', 'RIGHT'"},
      {"*CLOAD\n9, 5, 1.\n", "line 30: *CLOAD gives a moment"},
      {"*CLOAD\n9, 1, 1,5\n", "decimal point"},
      {"*CLOAD\n9, 1\n", "line 30: the magnitude is missing"},
      {"*CLOAD\n99, 1, 1.\n", "line 30: there is no node 99"},
      {"*NSET, NSET=A\n9, 99\n*CLOAD\nA, 1, 1.\n", "line 30: there is no node 99"},
      {"*NSET, NSET=A\n*CLOAD\nA, 1, 1.\n", "line 31: the node set 'A' is empty"},
      {"*DLOAD\nBAR, CENTRIF, 1., 0, 0, 0\n", "line 30: CENTRIF needs the direction"},
      {"*DLOAD\nBAR, P1NU, 1.\n", "line 30: *DLOAD of type 'P1NU'"},
      {"*DLOAD\nBAR, P, 1.\n", "needs a face number"},
      {"*DLOAD\nBAR, GRAV, 9.81\n", "line 30: the load needs a direction"},
      {"*SURFACE, NAME=S, TYPE=NODE\nRIGHT, 1.\n*DSLOAD\nS, P, 1.\n", "TYPE=NODE cannot carry"},
      {"RIGHT, 1, 1.\n", "line 29: a time of *STATIC"}};
  for (const auto& [history, message] : faults) CHECK_THROWS_WITH(read_deck_text(bar_deck(history)), mentions(message));
}

TEST_CASE("Steps and materials that are faulty or not supported are refused") {
  const std::string deck = bar_deck("*DLOAD\nBAR, GRAV, 1., 1.\n");
  const auto changed = [&](const char* from, const char* to) { return read_deck_text(replaced(deck, from, to)); };
  for (const char* step : {"*STEP, NLGEOM", "*STEP,\nNLGEOM", "*Step, nlgeom=YES"})
    CHECK(changed("*STEP", step).material);
  CHECK_THROWS_WITH(changed("*STATIC", "*STATIC, RIKS"), mentions("line 28: *STATIC with 'RIKS'"));
  CHECK_THROWS_WITH(changed("*STATIC", "*FREQUENCY"), mentions("line 28: *FREQUENCY"));
  CHECK_THROWS_WITH(changed("*STATIC\n", ""), mentions("has no *STATIC"));
  CHECK_THROWS_WITH(changed("*END STEP\n", ""), mentions("is the file complete?"));
  CHECK_THROWS_WITH(changed("*ELASTIC", "*ELASTIC, TYPE=ORTHO"), mentions("line 23: *ELASTIC needs 9 constants"));
  CHECK_THROWS_WITH(changed("*ELASTIC", "*ELASTIC, TYPE=TRACTION"), mentions("line 22: *ELASTIC with TYPE='TRACTION'"));
  CHECK_THROWS_WITH(changed("0.25", "0.25, 20.\n100., 0.3, 500."),
                    mentions("line 24: *ELASTIC that depends on temperature"));
  CHECK_THROWS_WITH(changed("0.25", "0,25"), mentions("line 23: '0,25' is ambiguous"));
  CHECK_THROWS_WITH(changed("200., 0.25", "210,000, 0.3"), mentions("line 23: '210,000' is ambiguous"));
  CHECK_THROWS_WITH(changed("200., 0.25", "210,0, 0.3"), mentions("line 23: '210,0' is ambiguous"));
  CHECK(changed("200., 0.25", "210,0, 20").poisson[0] == 0);
  CHECK_THROWS_WITH(changed("0.25", "0.5"), mentions("line 23: Poisson's ratio"));
  CHECK_THROWS_WITH(changed("*ELASTIC\n200., 0.25\n", ""), mentions("has no *ELASTIC"));
  CHECK_THROWS_WITH(changed("*DENSITY\n5.\n", ""), mentions("line 28: this load needs a *DENSITY"));
  CHECK_THROWS_WITH(read_deck_text(bar_deck("*BOUNDARY\n1, 1\n*BOUNDARY, OP=NEW\n", "*BOUNDARY\n2, 1\n")),
                    mentions("line 33: *BOUNDARY with OP=NEW"));
}

TEST_CASE("Every unsupported keyword is listed at once") {
  CHECK_THROWS_WITH(read_deck_text(bar_deck("*RADIATE\n", "*MPC\n*MPC\n")),
                    mentions("line 27: *MPC") && !mentions("line 28") && mentions("line 31: *RADIATE"));
}

TEST_CASE("What is not a whole deck is refused") {
  CHECK_THROWS_WITH(read_deck_text(""), mentions("no keyword lines"));
  CHECK_THROWS_WITH(read_deck_text(bar_mesh), mentions("name it in a problem file"));
  CHECK_THROWS_WITH(read_deck_text("*STEP\n*STATIC\n*END STEP"), mentions("no solid elements"));
  CHECK_THROWS_WITH(read_deck_text(std::string("\xFF\xFE*\0N\0", 6)), mentions("UTF-16"));
  CHECK_THROWS_WITH(detail::read_deck(std::filesystem::temp_directory_path()), mentions("not a regular file"));
}

}  // namespace fempinn::test
