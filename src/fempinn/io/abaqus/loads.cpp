#include <fempinn/io/abaqus/loads.hpp>

#include <numeric>
#include <set>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/mesh/topology.hpp>

namespace fempinn::detail {
namespace {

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

class DeckLoads {
 public:
  DeckLoads(const DeckAssembly& assembly, DeckSets& sets, Sections& sections, Allowance& allowance, Case& problem)
      : assembly_(assembly),
        sets_(sets),
        sections_(sections),
        allowance_(allowance),
        problem_(problem),
        used_(used_nodes(assembly.mesh)),
        loads_(assembly.mesh) {}

  void read(const Card& card, const DataLine& line) {
    const Fields fields(line);
    if (fields.size() == 0) return;
    if (card.keyword == "CLOAD") return add_concentrated(line, fields);

    const std::string type = label_key(fields[1]);
    const bool on_elements = card.keyword == "DLOAD";
    const bool has_side = !type.empty() && type.back() >= '1' && type.back() <= '6';
    const std::string stem = type.substr(0, type.size() - (has_side ? 1 : 0));
    if ((stem == "P" || stem == "TRVEC") && (on_elements || !has_side)) {
      // CalculiX also takes a surface in *DLOAD.
      const bool on_surface = !on_elements || (!has_side && sets_.has_surface(fields[0]) && !names_skins(fields));
      const std::vector<OrientedFace> facets = on_surface ? surface_facets(fields)
                                               : has_side ? side_facets(fields, type.back() - '1')
                                                          : skin_facets(fields);
      allowance_.spend(items_per_loaded_face * facets.size(), line.place);
      stem == "P" ? add_pressure(line, facets) : add_traction(line, facets);
    } else if (on_elements && type == "GRAV") {
      add_body_force(fields, directed_load(line), true);
    } else if (on_elements && (type == "BX" || type == "BY" || type == "BZ")) {
      Point per_volume{};
      per_volume[type[1] - 'X'] = load_magnitude(line);
      add_body_force(fields, per_volume, false);
    } else {
      refuse_at(line.place, "{} of type {} is not supported; the types are {}", card.title(), excerpt(fields[1]),
                on_elements ? "P1 to P6, TRVEC1 to TRVEC6, P and TRVEC, GRAV, BX, BY and BZ" : "P and TRVEC");
    }
  }

  void finish() {
    for (std::size_t element = 0; element < body_forces_.size(); ++element) {
      loads_.add_body_force(static_cast<Index>(element), body_forces_[element]);
    }
    problem_.forces = SampleField(loads_.forces());
    problem_.notes.push_back("the total load is " + loads_.total());
  }

 private:
  void note_once(const Place& place, const char* note) {
    if (noted_.insert(note).second) problem_.notes.push_back(place.text() + ": " + note);
  }

  std::vector<std::int32_t> members(Item item, const Fields& fields) {
    DeckSet set = sets_.resolve(item, assembly_.outline().model(), fields[0], fields.place());
    if (set.had_repeats) {
      note_once(fields.place(),
                "the set lists a member twice; it is loaded once, as in Abaqus (CalculiX loads it twice)");
    }
    return std::move(set.members);
  }

  void add_concentrated(const DataLine& line, const Fields& fields) {
    const std::vector<std::int32_t> nodes = members(Item::node, fields);
    const std::int64_t freedom = fields.integer(1, "the degree of freedom");
    const double magnitude = load_magnitude(line);
    if (freedom < 1 || freedom > 6) refuse_at(line.place, "*CLOAD on degree of freedom {} is not supported", freedom);
    if (magnitude == 0) return;
    if (freedom > 3) refuse_at(line.place, "*CLOAD gives a moment, which the nodes of a solid cannot take");
    Point force{};
    force[static_cast<int>(freedom) - 1] = magnitude;
    for (const std::int32_t node : nodes) {
      if (!used_[node]) {
        refuse_at(line.place, "*CLOAD acts on node {}, which no element uses", assembly_.mesh.node_name(node));
      }
      loads_.add_force(node, force);
    }
  }

  bool names_skins(const Fields& fields) const {
    const DeckSet* set = sets_.element_set(assembly_.outline().model(), fields[0]);
    return set && !set->members.empty() && set->members.front() < 0;
  }

  std::vector<OrientedFace> surface_facets(const Fields& fields) {
    const DeckSurface& surface = sets_.surface(fields[0], fields.place());
    if (surface.facets.empty()) {
      refuse_at(fields.place(), "the surface {} has no faces{}", excerpt(surface.name),
                surface.nodes.empty() ? "" : ": one of TYPE=NODE cannot carry a distributed load");
    }
    return surface.facets;
  }

  std::vector<OrientedFace> side_facets(const Fields& fields, int side) {
    std::vector<OrientedFace> facets;
    for (const std::int32_t element : members(Item::element, fields)) {
      if (element < 0) {
        refuse_at(fields.place(), "element {} is a skin, which takes P or TRVEC with no face number",
                  assembly_.markers[~element].id);
      }
      facets.push_back({assembly_.face(element, side, fields.place()), 1});
    }
    return facets;
  }

  std::vector<OrientedFace> skin_facets(const Fields& fields) {
    std::vector<OrientedFace> facets;
    for (const std::int32_t element : members(Item::element, fields)) {
      if (element >= 0) {
        refuse_at(fields.place(), "element {} is a solid, so the load type needs a face number, from 1 to {}",
                  assembly_.mesh.element_name(element), cell_of(assembly_.mesh, element).facets().size());
      }
      const std::optional<OrientedFace> facet = sets_.facet_under(element);
      if (!facet) {
        refuse_at(fields.place(), "skin element {} does not lie on a face of a solid", assembly_.markers[~element].id);
      }
      facets.push_back(*facet);
    }
    return facets;
  }

  void add_pressure(const DataLine& line, const std::vector<OrientedFace>& facets) {
    const double pressure = load_magnitude(line);
    for (const auto& [face, sense] : facets) {
      if (sense == 0) refuse_at(line.place, "a pressure on a surface of skins needs a side: SPOS or SNEG in *SURFACE");
      if (sense < 0) note_once(line.place, "a positive pressure on this side of the skin pulls the solid outward");
      loads_.add_pressure(face, sense * pressure);
    }
  }

  void add_traction(const DataLine& line, const std::vector<OrientedFace>& facets) {
    const Point traction = directed_load(line);
    for (const OrientedFace& facet : facets) loads_.add_traction(facet.face, traction);
  }

  void add_body_force(const Fields& fields, const Point& load, bool per_mass) {
    body_forces_.resize(assembly_.mesh.element_count());
    std::vector<std::int32_t> elements;
    if (fields[0].empty()) {  // The whole model, as Abaqus/CAE writes gravity.
      allowance_.spend(body_forces_.size(), fields.place());
      elements.resize(body_forces_.size());
      std::iota(elements.begin(), elements.end(), 0);
    } else {
      elements = members(Item::element, fields);
    }
    if (elements.back() < 0) refuse_at(fields.place(), "a skin has no mass or volume for this load to act on");
    for (const std::int32_t element : elements) {
      if (element < 0) continue;
      const double factor = per_mass ? sections_.density(element, fields.place()) : 1;
      body_forces_[element] += factor * load;
    }
  }

  const DeckAssembly& assembly_;
  DeckSets& sets_;
  Sections& sections_;
  Allowance& allowance_;
  Case& problem_;
  std::vector<bool> used_;
  NodalLoads loads_;
  std::vector<Point> body_forces_;  ///< [E], summed so that each element is integrated once; empty if there are none.
  std::set<std::string_view> noted_;
};

}  // namespace

void read_loads(const DeckStep& step, const DeckAssembly& assembly, DeckSets& sets, Sections& sections,
                Allowance& allowance, Case& problem) {
  DeckLoads loads(assembly, sets, sections, allowance, problem);
  for (const Card* card : step.loads) {
    for (const DataLine& line : card->lines) loads.read(*card, line);
  }
  loads.finish();
}

}  // namespace fempinn::detail
