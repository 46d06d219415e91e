#include <fempinn/io/abaqus/loads.hpp>

#include <numeric>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/fem/constraints/roles.hpp>
#include <fempinn/fem/film.hpp>

namespace fempinn::detail {
namespace {

using LoadKind = DeckLoad::Kind;

constexpr std::size_t items_per_loaded_face = 8;

/// The magnitude in the third field, along the direction in the next three, whose length does not count.
Point directed_load(const DataLine& line) {
  const Fields fields(line, 6, "a set, a load type, a magnitude and a direction");
  const double magnitude = fields.real(2, "the magnitude");
  const Point direction = fields.vector(3, "the direction");
  if (norm(direction) == 0) refuse_at(line.place, "the load needs a direction after its magnitude");
  return magnitude / norm(direction) * direction;
}

double load_magnitude(const DataLine& line) {
  return Fields(line, 3, "a set or an id, a direction or a load type, and a magnitude").real(2, "the magnitude");
}

struct LoadTypes {
  std::string_view keyword;
  std::vector<std::string_view> on_faces, on_elements;
  const char* text;
};

const LoadTypes& load_types(std::string_view keyword) {
  static const std::vector<LoadTypes> all{{"DLOAD",
                                           {"P", "TRVEC"},
                                           {"GRAV", "CENTRIF", "BX", "BY", "BZ"},
                                           "P1 to P6, TRVEC1 to TRVEC6, P and TRVEC, GRAV, CENTRIF, BX, BY and BZ"},
                                          {"DSLOAD", {"P", "TRVEC"}, {}, "P and TRVEC"},
                                          {"DFLUX", {"S"}, {"BF"}, "S1 to S6, S and BF"},
                                          {"DSFLUX", {"S"}, {}, "S alone"},
                                          {"FILM", {"F"}, {}, "F1 to F6, and F"},
                                          {"SFILM", {"F"}, {}, "F alone"}};
  return *std::ranges::find(all, keyword, &LoadTypes::keyword);
}

/// Integrates the ambient flux by the film's own quadrature rule, so that no heat passes where the body is at the
/// ambient temperature.
void add_ambient(const Mesh& mesh, Face face, double flux, NodalLoads& loads) {
  const std::vector<int>& nodes = facet_of(mesh, face).nodes;
  const FaceMass mass = face_mass(mesh, face);
  for (std::size_t a = 0; a < nodes.size(); ++a) {
    loads.add_force(mesh.nodes_of(face / element_sides)[nodes[a]],
                    {flux * std::accumulate(mass[a].begin(), mass[a].end(), 0.0), 0, 0});
  }
}

bool takes_surfaces(const Card& card) { return card.keyword.starts_with("DS") || card.keyword == "SFILM"; }
bool is_on_elements(const DeckLoad& load) { return load.kind >= LoadKind::per_volume; }

}  // namespace

/// CalculiX has one list for the loads on elements and those on surfaces.
std::string DeckLoads::family_of(const Card& card) const {
  std::string family = card.keyword;
  if (assembly_.outline().dialect == Dialect::calculix && takes_surfaces(card)) family.erase(family.find('S'), 1);
  return family;
}

void DeckLoads::change(std::span<const Card* const> cards) {
  std::map<std::string, std::vector<const Card*>> families;
  for (const Card* card : cards) families[family_of(*card)].push_back(card);
  for (const auto& [family, own] : families) {
    const auto belongs = [&name = family](const DeckLoad& load) { return load.family == name; };
    if (starts_anew(own, std::ranges::any_of(loads_, belongs))) std::erase_if(loads_, belongs);
  }
  std::vector<DeckLoad> loads;
  for (const Card* card : cards) {
    for (const DataLine& line : card->lines) {
      if (Fields(line).size() > 0) loads.push_back(read(*card, line));
    }
  }
  if (!loads_.empty()) replace_earlier(loads);
  std::ranges::move(loads, std::back_inserter(loads_));
  // In CalculiX a face has one film, which is the last that was given.
  std::set<Index> filmed;
  for (auto load = loads_.rbegin(); load != loads_.rend() && assembly_.outline().dialect == Dialect::calculix; ++load) {
    if (load->kind == LoadKind::film)
      std::erase_if(load->targets, [&](Index face) { return !filmed.insert(face).second; });
  }
}

/// The solvers differ over a body force that a later step gives to another set, or along another direction.
void DeckLoads::replace_earlier(std::span<const DeckLoad> loads) {
  std::map<std::pair<std::string, std::string>, std::map<Index, const DeckLoad*>> successors;
  for (const DeckLoad& load : loads) {
    auto& of_type = successors[{load.family, load.type}];
    for (const Index target : load.targets) of_type[target] = &load;
  }
  for (DeckLoad& earlier : loads_) {
    allowance_.spend(items_per_loaded_face * earlier.targets.size(), earlier.place);
    const auto& of_type = successors[{earlier.family, earlier.type}];
    std::size_t kept = 0;
    for (std::size_t k = 0; k < earlier.targets.size(); ++k) {
      if (const auto found = of_type.find(earlier.targets[k]); found != of_type.end()) {
        const DeckLoad& later = *found->second;
        const bool is_parallel =
            norm(cross(later.value, earlier.value)) <= 1e-6 * norm(later.value) * norm(earlier.value);
        if (!is_on_elements(later) || (later.set == earlier.set && is_parallel)) continue;
        refuse_at(later.place,
                  "it is not clear whether this load adds to that of line {} or takes its place; give OP=NEW, and all "
                  "the step's loads",
                  earlier.place.line);
      }
      if (!earlier.senses.empty()) earlier.senses[kept] = earlier.senses[k];
      earlier.targets[kept++] = earlier.targets[k];
    }
    earlier.targets.resize(kept);
  }
  std::erase_if(loads_, [](const DeckLoad& load) { return load.targets.empty(); });
}

DeckLoad DeckLoads::read(const Card& card, const DataLine& line) {
  const Fields fields(line);
  DeckLoad load{LoadKind::concentrated, family_of(card), "", label_key(fields[0]), line.place};
  if (card.keyword.starts_with('C')) {
    read_concentrated(card, line, load);
    return load;
  }
  load.type = label_key(fields[1]);
  const bool has_side =
      !takes_surfaces(card) && !load.type.empty() && load.type.back() >= '1' && load.type.back() <= '6';
  const int side = has_side ? load.type.back() - '1' : -1;
  if (has_side) load.type.pop_back();
  if (analysis_.large_deformation && (load.type == "TRVEC" || load.type == "CENTRIF")) {
    refuse_at(line.place,
              "{} of type {} is not supported at large deformation (NLGEOM), where it would follow the body",
              card.title(), load.type);
  }
  const LoadTypes& types = load_types(card.keyword);
  if (std::ranges::count(types.on_faces, load.type) > 0) {
    read_on_faces(card, line, side, load);
  } else if (!has_side && std::ranges::count(types.on_elements, load.type) > 0) {
    read_on_elements(line, load);
  } else {
    refuse_at(line.place, "{} of type {} is not supported; the types are {}", card.title(), excerpt(fields[1]),
              types.text);
  }
  return load;
}

void DeckLoads::read_concentrated(const Card& card, const DataLine& line, DeckLoad& load) {
  const Fields fields(line);
  const std::vector<std::int32_t> nodes = members(Item::node, fields);
  const bool is_heat = card.keyword == "CFLUX";
  const std::int64_t freedom = is_heat && fields[1].empty() ? 11 : fields.integer(1, "the degree of freedom");
  load.value[0] = load_magnitude(line);
  if (!DeckFreedoms::is_known(freedom) || is_heat != (freedom == 0 || freedom == 11)) {
    refuse_at(line.place, "{} on degree of freedom {} is not supported", card.title(), freedom);
  }
  for (const Index node : nodes) {
    const std::optional<Index> dof = freedoms_.dof(node, freedom);
    if (dof && freedoms_.is_used(node)) {
      load.targets.push_back(*dof);
    } else if (load.value[0] != 0) {
      if (!dof) refuse_at(line.place, "*CLOAD gives a moment, which the nodes of a solid cannot take");
      refuse_at(line.place, "{} acts on node {}, which no element uses", card.title(), assembly_.mesh.node_name(node));
    }
  }
}

void DeckLoads::read_on_faces(const Card& card, const DataLine& line, int side, DeckLoad& load) {
  const std::vector<OrientedFace> found = facets(card, Fields(line), side);
  allowance_.spend(items_per_loaded_face * found.size(), line.place);
  load.kind = load.type == "P" ? LoadKind::pressure : load.type == "F" ? LoadKind::film : LoadKind::traction;
  if (load.kind == LoadKind::film) {
    const Fields fields(line, 4, "a set or an id, a load type, an ambient temperature and a film coefficient");
    load.value = {fields.real_or_zero(2, "the ambient temperature"), fields.real(3, "the film coefficient"), 0};
    if (load.value[1] < 0) refuse_at(line.place, "the film coefficient must not be negative, but is {}", load.value[1]);
  } else {
    load.value = load.type == "TRVEC" ? directed_load(line) : Point{load_magnitude(line), 0, 0};
  }
  for (const auto& [face, sense] : found) {
    load.targets.push_back(face);
    if (load.kind != LoadKind::pressure) continue;
    if (sense == 0) refuse_at(line.place, "a pressure on a surface of skins needs a side: SPOS or SNEG in *SURFACE");
    if (sense < 0) note_once(line.place, "a positive pressure on this side of the skin pulls the solid outward");
    load.senses.push_back(sense);
  }
}

void DeckLoads::read_on_elements(const DataLine& line, DeckLoad& load) {
  const Fields fields(line);
  load.kind = load.type == "GRAV"      ? LoadKind::gravity
              : load.type == "CENTRIF" ? LoadKind::centrifugal
                                       : LoadKind::per_volume;
  if (load.kind == LoadKind::gravity) load.value = directed_load(line);
  if (load.kind == LoadKind::per_volume) load.value[load.type == "BF" ? 0 : load.type[1] - 'X'] = load_magnitude(line);
  if (load.kind == LoadKind::centrifugal) {
    const Fields spin(line, 9, "a set, CENTRIF, the square of the angular speed, a point and a direction");
    load.value[0] = spin.real(2, "the square of the angular speed");
    load.origin = spin.vector(3, "the point on the axis");
    load.axis = spin.vector(6, "the direction of the axis");
    if (norm(load.axis) == 0) refuse_at(line.place, "CENTRIF needs the direction of its axis");
    load.axis = 1 / norm(load.axis) * load.axis;
  }
  if (fields[0].empty()) {  // The whole model, as Abaqus/CAE writes gravity.
    allowance_.spend(assembly_.mesh.element_count(), line.place);
    load.targets.resize(assembly_.mesh.element_count());
    std::iota(load.targets.begin(), load.targets.end(), 0);
    return;
  }
  std::ranges::copy_if(members(Item::element, fields), std::back_inserter(load.targets),
                       [](Index element) { return element >= 0; });
  if (load.targets.empty()) refuse_at(line.place, "a skin has no mass or volume for this load to act on");
}

/// CalculiX also takes a surface where Abaqus takes only elements.
std::vector<OrientedFace> DeckLoads::facets(const Card& card, const Fields& fields, int side) {
  const Scope& model = assembly_.outline().model();
  const DeckSet* set = sets_.element_set(model, fields[0]);
  const bool names_skins = set && !set->members.empty() && set->members.front() < 0;
  if (takes_surfaces(card) || (side < 0 && sets_.has_surface(fields[0]) && !names_skins)) {
    const DeckSurface& surface = sets_.surface(model, fields[0], fields.place());
    if (surface.facets.empty()) {
      refuse_at(fields.place(), "the surface {} has no faces{}", excerpt(surface.name),
                surface.nodes.empty() ? "" : ": one of TYPE=NODE cannot carry a distributed load");
    }
    return surface.facets;
  }
  std::vector<OrientedFace> found;
  for (const std::int32_t element : members(Item::element, fields)) {
    if (side >= 0 && element < 0) {
      refuse_at(fields.place(), "element {} is a skin, which takes P or TRVEC with no face number",
                assembly_.markers[~element].id);
    }
    if (side < 0 && element >= 0) {
      refuse_at(fields.place(), "element {} is a solid, so the load type needs a face number, from 1 to {}",
                assembly_.mesh.element_name(element),
                cell_of(assembly_.mesh, element).facets().size() - (assembly_.is_plane() ? 2 : 0));
    }
    const std::optional facet =
        side < 0 ? sets_.facet_under(element) : OrientedFace{assembly_.face(element, side, fields.place()), 1};
    if (!facet)
      refuse_at(fields.place(), "skin element {} does not lie on a face of a solid", assembly_.markers[~element].id);
    found.push_back(*facet);
  }
  return found;
}

std::vector<std::int32_t> DeckLoads::members(Item item, const Fields& fields) {
  DeckSet set = sets_.resolve(item, assembly_.outline().model(), fields[0], fields.place());
  if (set.had_repeats) {
    note_once(fields.place(),
              "the set lists a member twice; it is loaded once, as in Abaqus (CalculiX loads it twice)");
  }
  return std::move(set.members);
}

void DeckLoads::note_once(const Place& place, const char* note) {
  if (noted_.insert(note).second) notes_.push_back(place.text() + ": " + note);
}

std::string DeckLoads::apply(Case& problem) const {
  const Mesh& mesh = problem.mesh;
  NodalLoads sum(mesh), following(mesh);
  std::vector<Point> body_forces;  // They are summed, so that each element is integrated once.
  const auto is_reduced = [&](Index element) {
    return (mesh.element_kinds.empty() ? problem.settings.element : mesh.element_kinds[element]) ==
           ElementKind::reduced;
  };
  for (const DeckLoad& load : loads_) {
    if (is_on_elements(load)) body_forces.resize(mesh.element_count());
    if (load.kind == LoadKind::film) problem.film.resize(element_sides * mesh.element_count());
    for (std::size_t k = 0; k < load.targets.size(); ++k) {
      const Index target = load.targets[k];
      const auto face = static_cast<Face>(target);
      const double density = load.kind >= LoadKind::gravity ? sections_.density(target, load.place) : 1;
      const auto outward = [&](const Point& at) {
        const Point arm = at - load.origin;
        return density * load.value[0] * (arm - dot(arm, load.axis) * load.axis);
      };
      switch (load.kind) {
        case LoadKind::concentrated:
          sum.add_force(target / 3, load.value[0] * freedoms_.direction(target, load.place));
          break;
        case LoadKind::pressure:
          (analysis_.large_deformation ? following : sum)
              .add_pressure(face, load.senses[k] * load.value[0], assembly_.is_plane());
          break;
        case LoadKind::traction:
          sum.add_traction(face, load.value);
          break;
        case LoadKind::film:
          problem.film[face] += load.value[1];
          add_ambient(mesh, face, load.value[0] * load.value[1], sum);
          break;
        case LoadKind::centrifugal:
          sum.add_body_force(target, {mesh, outward}, is_reduced(target));
          break;
        default:
          body_forces[target] += density * load.value;
      }
    }
  }
  for (Index element = 0; element < std::ssize(body_forces); ++element) {
    const auto uniform = [&](const Point&) { return body_forces[element]; };
    is_reduced(element) ? sum.add_body_force(element, {mesh, uniform}, true)
                        : sum.add_body_force(element, body_forces[element]);
  }
  problem.forces = SampleField(sum.forces());
  for (const Index dof : generalised_dofs(mesh, problem.constraints)) sum.take(dof);
  if (following.pressures().empty()) return sum.total();
  std::vector<double> pressure(element_sides * mesh.element_count());
  for (const auto& [face, value] : following.pressures()) {
    pressure[face] += value;
    sum.add_pressure(static_cast<Face>(face), value);
  }
  problem.pressure = SampleField(std::move(pressure));
  return sum.total();
}

}  // namespace fempinn::detail
