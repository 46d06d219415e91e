#include <fempinn/io/abaqus/keywords.hpp>

#include <algorithm>
#include <set>

#include <fempinn/core/spelling.hpp>
#include <fempinn/io/abaqus/assembly.hpp>
#include <fempinn/io/abaqus/element_types.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t most_keywords_reported = 10;

struct ReadKeyword {
  std::string_view keyword;
  DeckUse use;
  /// The parameters that are understood or make no difference. After '=' come the only values that are accepted.
  std::string_view parameters;
};

constexpr ReadKeyword read_keywords[] = {
    {"INSTANCE", DeckUse::mesh, "NAME PART"},
    {"NODE", DeckUse::mesh, "NSET INPUT SYSTEM=R"},
    {"ELEMENT", DeckUse::mesh, "TYPE ELSET INPUT"},
    {"NSET", DeckUse::mesh, "NSET ELSET INSTANCE GENERATE INTERNAL UNSORTED"},
    {"ELSET", DeckUse::mesh, "ELSET INSTANCE GENERATE INTERNAL UNSORTED"},
    {"SOLIDSECTION", DeckUse::analysis, "ELSET MATERIAL ORIENTATION CONTROLS OFFSET"},
    {"SURFACESECTION", DeckUse::analysis, "ELSET"},
    {"STEP", DeckUse::analysis,
     "NAME NLGEOM PERTURBATION INC INCF UNSYMM SOLVER EXTRAPOLATION CONVERTSDI AMPLITUDE=RAMP|STEP"},
    {"STATIC", DeckUse::analysis, "SOLVER DIRECT TIMERESET TOTALTIMEATSTART"},
    {"HEATTRANSFER", DeckUse::analysis, "STEADYSTATE SOLVER DIRECT DELTMX TIMERESET TOTALTIMEATSTART"},
    {"BOUNDARY", DeckUse::analysis, "OP=NEW|MOD TYPE=DISPLACEMENT"},
    {"CLOAD", DeckUse::analysis, "OP=NEW|MOD FOLLOWER"},
    {"DLOAD", DeckUse::analysis, "OP=NEW|MOD FOLLOWER CONSTANTRESULTANT"},
    {"DSLOAD", DeckUse::analysis, "OP=NEW|MOD FOLLOWER CONSTANTRESULTANT"},
    {"CFLUX", DeckUse::analysis, "OP=NEW|MOD"},
    {"DFLUX", DeckUse::analysis, "OP=NEW|MOD"},
    {"DSFLUX", DeckUse::analysis, "OP=NEW|MOD"},
    {"FILM", DeckUse::analysis, "OP=NEW|MOD"},
    {"SFILM", DeckUse::analysis, "OP=NEW|MOD"},
    {"TEMPERATURE", DeckUse::analysis, "OP=NEW|MOD"},
    {"TRANSFORM", DeckUse::analysis, "NSET TYPE=R|C"},
    {"EQUATION", DeckUse::analysis, "INPUT"},
    {"TIE", DeckUse::analysis, "NAME POSITIONTOLERANCE ADJUST=YES|NO TYPE NOROTATION NOTHICKNESS"},
    {"RIGIDBODY", DeckUse::analysis, "NSET ELSET PINNSET TIENSET REFNODE ROTNODE"},
    {"COUPLING", DeckUse::analysis, "CONSTRAINTNAME REFNODE SURFACE"},
    {"KINEMATIC", DeckUse::analysis, ""},
    {"DISTRIBUTING", DeckUse::analysis, "WEIGHTINGMETHOD=UNIFORM COUPLING=CONTINUUM ROTATIONALCOUPLING=CONTINUUM"},
    {"INITIALCONDITIONS", DeckUse::analysis, "TYPE=TEMPERATURE"},
    {"RESTART", DeckUse::analysis, "WRITE FREQUENCY OVERLAY NUMBERINTERVAL TIMEMARKS"}};

/// Output requests, solver controls, and definitions that do nothing until a refused keyword or parameter names them.
/// Materials and surfaces are judged where they are used.
constexpr std::string_view passed_keywords =
    "HEADING PREPRINT END ENDASSEMBLY ENDSTEP MATERIAL SURFACE "
    "OUTPUT NODEOUTPUT ELEMENTOUTPUT CONTACTOUTPUT ENERGYOUTPUT INTEGRATEDOUTPUT INTEGRATEDOUTPUTSECTION "
    "NODEPRINT ELPRINT CONTACTPRINT ENERGYPRINT SECTIONPRINT FACEPRINT NODEFILE ELFILE CONTACTFILE ENERGYFILE "
    "SECTIONFILE FILEFORMAT FILEOUTPUT ELEMENTMATRIXOUTPUT PRINT MONITOR TIMEPOINTS FILTER "
    "CONTROLS SOLVERCONTROLS SECTIONCONTROLS HOURGLASSSTIFFNESS CONSTRAINTCONTROLS PHYSICALCONSTANTS UNITSYSTEM "
    "AMPLITUDE ORIENTATION DISTRIBUTION DISTRIBUTIONTABLE "
    "SURFACEINTERACTION SURFACEBEHAVIOR FRICTION GAPCONDUCTANCE CONTACTDAMPING";

constexpr std::string_view harmless_material_options =
    "ELASTIC HYPERELASTIC PLASTIC DENSITY EXPANSION CONDUCTIVITY SPECIFICHEAT LATENTHEAT DAMPING DEPVAR "
    "INELASTICHEATFRACTION "
    "JOULEHEATFRACTION ELECTRICALCONDUCTIVITY MAGNETICPERMEABILITY DIELECTRIC DIFFUSIVITY SOLUBILITY PERMEABILITY "
    "FAILSTRESS FAILSTRAIN USEROUTPUTVARIABLES FLUIDCONSTANTS SPECIFICGASCONSTANT";

constexpr std::string_view unsupported_material_options =
    "CYCLICHARDENING RATEDEPENDENT POTENTIAL DEFORMATIONPLASTICITY CREEP SWELLING VISCOUS VISCOELASTIC "
    "ANISOTROPICHYPERELASTIC HYPERFOAM HYPOELASTIC POROUSELASTIC MULLINSEFFECT UNIAXIALTESTDATA "
    "BIAXIALTESTDATA PLANARTESTDATA VOLUMETRICTESTDATA USERMATERIAL USERDEFINEDFIELD DRUCKERPRAGER "
    "DRUCKERPRAGERHARDENING MOHRCOULOMB MOHRCOULOMBHARDENING CONCRETEDAMAGEDPLASTICITY CONCRETECOMPRESSIONHARDENING "
    "CONCRETETENSIONSTIFFENING CONCRETECOMPRESSIONDAMAGE CONCRETETENSIONDAMAGE DAMAGEINITIATION DAMAGEEVOLUTION "
    "NOTENSION NOCOMPRESSION PIEZOELECTRIC EOS";

/// These make or move nodes and elements, so even the mesh cannot be taken without them.
constexpr std::string_view mesh_making_keywords = "SYSTEM NGEN NFILL NCOPY NMAP ELGEN ELCOPY IMPERFECTION IMPORT";

// These pass force where the solids alone would not, so the mesh would be another structure without them.
constexpr std::string_view contact_keywords = "CONTACT CONTACTPAIR CONTACTINCLUSIONS CONTACTPROPERTYASSIGNMENT GAP";
constexpr std::string_view constraint_keywords =
    "TIE EQUATION MPC RIGIDBODY COUPLING KINEMATIC DISTRIBUTING KINEMATICCOUPLING DISTRIBUTINGCOUPLING "
    "SHELLTOSOLIDCOUPLING EMBEDDEDELEMENT FASTENER PRE-TENSIONSECTION CYCLICSYMMETRYMODEL";
constexpr std::string_view stiffness_keywords =
    "SHELLSECTION SHELLGENERALSECTION MEMBRANESECTION BEAMSECTION BEAMGENERALSECTION FRAMESECTION SPRING "
    "CONNECTORSECTION JOINT COHESIVESECTION GASKETSECTION REBAR REBARLAYER FOUNDATION UELPROPERTY USERSECTION "
    "SUBSTRUCTUREPROPERTY MATRIXASSEMBLE";
/// These constrain only what their data lines list.
constexpr std::string_view listing_keywords = "TIE EQUATION MPC CONTACTPAIR";

constexpr std::pair<std::string_view, std::string_view> refusal_reasons[] = {
    {mesh_making_keywords, "nodes and elements must be listed, in global coordinates"},
    {contact_keywords, "there is no contact"},
    {constraint_keywords,
     "the constraints are *EQUATION, *TIE, *RIGID BODY and *COUPLING, and only where the deck itself is solved"},
    {stiffness_keywords, "only solids have stiffness"},
    {"RADIATE SRADIATE", "there is no radiation"},
    {"FREQUENCY BUCKLE DYNAMIC MODALDYNAMIC STEADYSTATEDYNAMICS VISCO GEOSTATIC SOILS "
     "COUPLEDTEMPERATURE-DISPLACEMENT UNCOUPLEDTEMPERATURE-DISPLACEMENT",
     "a step must be *STATIC or a steady *HEAT TRANSFER"}};

/// The first word of `list` for which `matches` holds, or an empty one.
template <class Predicate>
std::string_view find_listed(std::string_view list, char separator, const Predicate& matches) {
  while (!list.empty()) {
    const std::string_view word = list.substr(0, list.find(separator));
    if (matches(word)) return word;
    list.remove_prefix(std::min(word.size() + 1, list.size()));
  }
  return {};
}

bool is_listed(std::string_view word, std::string_view list, char separator = ' ') {
  return !find_listed(list, separator, [&](std::string_view listed) { return listed == word; }).empty();
}

bool accepts_parameter(const ReadKeyword& known, const CardParameter& parameter) {
  const std::string_view rule = find_listed(
      known.parameters, ' ', [&](std::string_view listed) { return parameter.is(listed.substr(0, listed.find('='))); });
  const std::size_t equals = rule.find('=');
  if (equals == std::string_view::npos) return !rule.empty();
  return is_listed(label_key(parameter.value), rule.substr(equals + 1), '|');
}

/// Whether the card passes force between nodes by other means than a solid.
bool passes_force(const Card& card) {
  if (card.keyword == "ELEMENT") return is_link(label_key(card.value("TYPE")));
  if (is_listed(card.keyword, listing_keywords)) return !card.lines.empty() || card.find("INPUT");
  return is_listed(card.keyword, contact_keywords) || is_listed(card.keyword, constraint_keywords) ||
         is_listed(card.keyword, stiffness_keywords);
}

/// Why the card cannot be honoured; empty if it can.
std::string objection_to(const Card& card, DeckUse use, bool is_plane) {
  for (const ReadKeyword& known : read_keywords) {
    if (known.keyword != card.keyword || known.use > use) continue;
    for (const CardParameter& parameter : card.parameters) {
      if (accepts_parameter(known, parameter)) continue;
      const std::string given = parameter.name + (parameter.value.empty() ? "" : "=") + std::string(parameter.value);
      return fmt::format("{} with {} is not supported", card.title(), excerpt(given));
    }
    if (card.keyword != "ELEMENT") return {};
    const std::string type = label_key(card.required("TYPE"));
    if (is_plane && plane_nodes(type) > 0 && use == DeckUse::analysis && !element_type(type)) {
      return fmt::format("*ELEMENT of type {} is not supported", excerpt(type));
    }
    if (type.starts_with("CAX") || type.starts_with("DCAX")) {
      return fmt::format("*ELEMENT of type {} is not supported: there are no axisymmetric elements", excerpt(type));
    }
    const bool is_known = use == DeckUse::mesh ? cell_of_type(type) != nullptr : element_type(type) != nullptr;
    if (is_known || !(is_solid(type) || is_link(type))) return {};
    return fmt::format(
        "*ELEMENT of type {} is not supported: only C3D4, C3D6, C3D8, C3D10, C3D15, C3D20 and their variants{} are",
        excerpt(type), cell_of_type(type) ? " for stress or for heat alone" : "");
  }
  if (card.keyword == "SYSTEM" && card.lines.empty()) return {};  // It selects the global system.
  if (use == DeckUse::mesh && !is_listed(card.keyword, mesh_making_keywords) && !passes_force(card)) return {};
  if (is_listed(card.keyword, passed_keywords) || material_option(card.keyword) != MaterialOption::none) return {};
  for (const auto& [keywords, reason] : refusal_reasons) {
    if (is_listed(card.keyword, keywords)) return fmt::format("{} is not supported: {}", card.title(), reason);
  }
  return fmt::format("{} is unknown or not supported, and might change the answer", card.title());
}

}  // namespace

void screen(const Outline& outline, DeckUse use) {
  std::set<const Card*> cards;  // In the order of the deck, and those of a part only once.
  for (const Scope& scope : outline.scopes) {
    if (scope.instance) cards.insert(scope.instance);
    cards.insert(scope.cards.begin(), scope.cards.end());
  }
  std::set<std::string> seen;
  std::vector<std::string> report;
  const bool is_plane = is_plane_deck(outline);
  bool links_nodes = false;
  for (const Card* card : cards) {
    if (card->keyword == "PART") continue;
    const std::string objection = objection_to(*card, use, is_plane);
    if (objection.empty() || !seen.insert(objection).second) continue;
    links_nodes |= use == DeckUse::mesh && passes_force(*card);
    report.push_back(card->place.text() + ": " + objection);
    if (report.size() == most_keywords_reported) break;
  }
  if (report.empty()) return;
  if (links_nodes) {
    report.emplace_back(
        "The solids alone would be another structure. If that is meant, take these keywords out of a copy of the "
        "deck; touching = join or a [[constraint]] can then take their place");
  } else if (use == DeckUse::analysis &&
             std::ranges::none_of(cards, [](const Card* card) { return passes_force(*card); })) {
    report.emplace_back("A problem file (.toml) can take just the mesh of a deck");
  }
  refuse("{}", join(report, "\n"));
}

MaterialOption material_option(std::string_view keyword) {
  if (is_listed(keyword, harmless_material_options)) return MaterialOption::harmless;
  return is_listed(keyword, unsupported_material_options) ? MaterialOption::unsupported : MaterialOption::none;
}

}  // namespace fempinn::detail
