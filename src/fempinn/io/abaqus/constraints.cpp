#include <fempinn/io/abaqus/constraints.hpp>

#include <cmath>

#include <fempinn/case/nodal_loads.hpp>
#include <fempinn/fem/constraints/ties.hpp>
#include <fempinn/io/model/grouped_mesh.hpp>

namespace fempinn::detail {
namespace {

constexpr std::size_t items_per_constrained_node = 16;

std::vector<Face> faces_of(const DeckSurface& surface) {
  std::vector<Face> faces;
  faces.reserve(surface.facets.size());
  for (const OrientedFace& facet : surface.facets) faces.push_back(facet.face);
  make_set(faces);
  return faces;
}

/// Which of the degrees of freedom 1 to 6 the data lines of *KINEMATIC or *DISTRIBUTING list. None stands for all.
std::array<bool, 6> coupled_freedoms(const Card& card) {
  std::array<bool, 6> coupled{};
  for (const DataLine& line : card.lines) {
    const Fields fields(line, 2, "a first and a last degree of freedom");
    if (fields.size() == 0) continue;
    const std::int64_t first = fields.integer(0, "the first degree of freedom");
    const std::int64_t last = fields[1].empty() ? first : fields.integer(1, "the last degree of freedom");
    if (first < 1 || last > 6 || last < first)
      refuse_at(line.place, "the degrees of freedom of {} run from 1 up to 6", card.title());
    std::fill(coupled.begin() + first - 1, coupled.begin() + last, true);
  }
  if (coupled == std::array<bool, 6>{}) coupled.fill(true);
  return coupled;
}

class DeckConstraintReader {
 public:
  DeckConstraintReader(DeckAssembly& assembly, DeckSets& sets, DeckFreedoms& freedoms, const DeckAnalysis& analysis,
                       Allowance& allowance, std::vector<std::string>& notes)
      : assembly_(assembly),
        mesh_(assembly.mesh),
        sets_(sets),
        freedoms_(freedoms),
        analysis_(analysis),
        allowance_(allowance),
        notes_(notes) {}

  /// Ties move nodes, which couplings then measure from, and equations may use the couplings' rotations.
  DeckConstraints read() && {
    for (const std::string_view keyword : {"TIE", "RIGIDBODY", "COUPLING", "EQUATION"}) {
      for (const Scope& scope : assembly_.outline().scopes) {
        scope_ = &scope;
        for (std::size_t k = 0; k < scope.cards.size(); ++k) {
          const Card& card = *scope.cards[k];
          const bool is_option = card.keyword == "KINEMATIC" || card.keyword == "DISTRIBUTING";
          if (is_option && (k == 0 || scope.cards[k - 1]->keyword != "COUPLING"))
            refuse_at(card.place, "{} must follow *COUPLING", card.title());
          if (card.keyword != keyword) continue;
          if (keyword == "TIE") read_tie(card);
          if (keyword == "EQUATION") read_equations(card);
          if (is_scalar()) continue;
          if (keyword == "RIGIDBODY") read_rigid_body(card);
          if (keyword == "COUPLING") read_coupling(card, *scope.cards[std::min(k + 1, scope.cards.size() - 1)]);
        }
      }
    }
    return std::move(constraints_);
  }

 private:
  bool is_scalar() const { return analysis_.unknown == Unknown::scalar; }
  bool is_abaqus() const { return assembly_.outline().dialect == Dialect::abaqus; }

  void add(Constraint constraint, const Card& card, std::vector<Constraint>& list) {
    constraint.name = fmt::format("the {} of line {}", card.title(), card.place.line);
    freedoms_.mark_used(constraint);
    if (!constraint.equations.empty()) list.push_back(std::move(constraint));
  }

  std::vector<std::int32_t> nodes_of(const DeckSurface& surface, const Place& place) {
    std::vector<std::int32_t> nodes = surface.facets.empty() ? surface.nodes : nodes_of_faces(mesh_, faces_of(surface));
    allowance_.spend(items_per_constrained_node * nodes.size(), place);
    return nodes;
  }

  /// The POSITION TOLERANCE. By default it is 5% of the mean size of the faces in Abaqus, and 2.5% in CalculiX.
  double tie_tolerance(const Card& card, std::span<const Face> faces) const {
    if (card.find("POSITIONTOLERANCE")) {
      const std::optional<double> given = parse_real(card.value("POSITIONTOLERANCE"));
      if (!given || *given < 0) refuse_at(card.place, "the POSITION TOLERANCE must be a length");
      if (*given > 0) return *given;
    }
    double sizes = 0;
    for (const Face face : faces) {
      const auto [x, y, z] = inward_area(mesh_, face);
      sizes += std::sqrt(norm({x, y, z}));
    }
    return (is_abaqus() ? 0.05 : 0.025) * sizes / static_cast<double>(faces.size());
  }

  void read_tie(const Card& card) {
    for (const DataLine& line : card.lines) {
      const Fields fields(line, 2, "two surfaces");
      if (fields.size() == 0) continue;
      const std::vector<std::int32_t> nodes = nodes_of(sets_.surface(*scope_, fields[0], line.place), line.place);
      const std::vector<Face> faces = faces_of(sets_.surface(*scope_, fields[1], line.place));
      if (faces.empty()) refuse_at(line.place, "the second surface of *TIE must be one of faces");
      allowance_.spend(items_per_constrained_node * faces.size(), line.place);
      add(tie_of(card, nodes, Surface(mesh_, faces, tie_tolerance(card, faces))), card, constraints_.ties);
    }
  }

  Constraint tie_of(const Card& card, std::span<const std::int32_t> nodes, const Surface& surface) {
    Constraint tie;
    std::vector<std::pair<Index, Point>> footings;
    for (const Index node : nodes) {
      const std::optional<Footing> footing = surface.under(position(mesh_, node));
      if (!footing) continue;
      surface.tie(node, *footing, tie);
      footings.emplace_back(node, footing->position);
    }
    const bool matches =
        std::ranges::all_of(tie.equations, [](const Equation& equation) { return equation.terms.size() == 2; });
    if (is_abaqus() && !matches && label_key(card.value("TYPE")) != "NODETOSURFACE") {
      refuse_at(
          card.place,
          "*TIE from surface to surface is not supported where the meshes do not match; give it TYPE=NODE TO SURFACE");
    }
    if (footings.size() < nodes.size()) {
      notes_.push_back(fmt::format("{}: *TIE leaves out {} of its {} nodes, which lie beyond its POSITION TOLERANCE",
                                   card.place.text(), nodes.size() - footings.size(), nodes.size()));
    }
    if (label_key(card.value("ADJUST")) != "NO") {
      for (const auto& [node, at] : footings) std::ranges::copy(at.values, &mesh_.nodes[3 * node]);
    }
    if (is_scalar())
      std::erase_if(tie.equations, [](const Equation& equation) { return equation.terms[0].dof % 3 != 0; });
    return tie;
  }

  Index single_node(const Card& card, std::string_view parameter) {
    const std::vector<std::int32_t> nodes =
        sets_.resolve(Item::node, *scope_, card.required(parameter), card.place).members;
    if (nodes.size() != 1) refuse_at(card.place, "the {} of {} must be one node", parameter, card.title());
    return nodes[0];
  }

  Index new_node(const Point& at) {
    mesh_.nodes.insert(mesh_.nodes.end(), at.values, at.values + 3);
    if (last_id_ == 0) last_id_ = std::ranges::max(mesh_.node_ids);
    mesh_.node_ids.push_back(last_id_ < INT64_MAX ? ++last_id_ : last_id_);
    return mesh_.node_count() - 1;
  }

  /// CalculiX's rigid body may name a node for its rotation, and need not name any.
  ReferencePoint reference_point(const Card& card) {
    if (analysis_.large_deformation)
      refuse_at(card.place, "{} is not supported at large deformation (NLGEOM): it holds for small rotations",
                card.title());
    const Index node = card.find("REFNODE") || card.keyword == "COUPLING" ? single_node(card, "REFNODE") : new_node({});
    const std::optional<Index> known = freedoms_.dof(node, 4);
    const Index rotation = card.find("ROTNODE") ? single_node(card, "ROTNODE")
                           : known              ? *known / 3
                                                : new_node(position(mesh_, node));
    freedoms_.set_rotation_node(node, rotation);
    return {std::to_array(position(mesh_, node).values), node, rotation};
  }

  void read_rigid_body(const Card& card) {
    std::vector<std::int32_t> nodes;
    for (const char* parameter : {"NSET", "PINNSET", "TIENSET"}) {
      if (!card.find(parameter)) continue;
      std::ranges::copy(sets_.resolve(Item::node, *scope_, card.required(parameter), card.place).members,
                        std::back_inserter(nodes));
    }
    if (card.find("ELSET")) {
      for (const Index element : sets_.resolve(Item::element, *scope_, card.required("ELSET"), card.place).members) {
        if (element < 0) refuse_at(card.place, "*RIGID BODY is not supported on elements that are not solids");
        std::ranges::copy(mesh_.nodes_of(element), std::back_inserter(nodes));
      }
    }
    if (nodes.empty()) refuse_at(card.place, "*RIGID BODY needs an NSET or an ELSET");
    make_set(nodes);
    allowance_.spend(items_per_constrained_node * nodes.size(), card.place);
    add(rigid_coupling(mesh_, nodes, reference_point(card)), card, constraints_.exact);
  }

  void read_coupling(const Card& card, const Card& option) {
    const bool is_kinematic = option.keyword == "KINEMATIC";
    if (!is_kinematic && option.keyword != "DISTRIBUTING")
      refuse_at(card.place, "*COUPLING needs *KINEMATIC or *DISTRIBUTING after it");
    const DeckSurface& surface = sets_.surface(*scope_, card.required("SURFACE"), card.place);
    const std::vector<std::int32_t> nodes = nodes_of(surface, card.place);
    const std::array coupled = coupled_freedoms(option);
    const ReferencePoint reference = reference_point(card);
    if (is_kinematic) {
      Constraint coupling = rigid_coupling(mesh_, nodes, reference);
      std::erase_if(coupling.equations, [&](const Equation& equation) { return !coupled[equation.terms[0].dof % 3]; });
      return add(std::move(coupling), card, constraints_.exact);
    }
    if (surface.facets.empty()) refuse_at(card.place, "*DISTRIBUTING is not supported on a surface of nodes");
    if (std::ranges::count(coupled, true) != 6)
      refuse_at(option.place, "*DISTRIBUTING is supported only for all the degrees of freedom, 1 to 6");
    try {
      add(distributing_coupling(mesh_, nodes, area_shares(mesh_, faces_of(surface), nodes), reference), card,
          constraints_.exact);
    } catch (const Error& error) {
      refuse_at(card.place, "{}", error.what());
    }
  }

  /// Sets pair off in the order of their nodes' ids, and a single node serves all the pairs.
  void add_term(const Fields& fields, std::size_t first, std::vector<Equation>& equations) {
    DeckSet set = sets_.resolve(Item::node, *scope_, fields[first], fields.place());
    const std::int64_t freedom = fields.integer(first + 1, "the degree of freedom");
    const double coefficient = fields.real(first + 2, "the coefficient");
    if (equations.empty()) equations.resize(set.members.size());
    if (set.members.size() > 1 && (set.members.size() != equations.size() || set.is_unsorted)) {
      refuse_at(fields.place(),
                "a set in *EQUATION must have one node or as many as the first, and must not be UNSORTED");
    }
    allowance_.spend(4 * equations.size(), fields.place());
    std::ranges::stable_sort(set.members, {}, [&](Index node) { return mesh_.node_ids[node]; });
    for (std::size_t k = 0; k < equations.size(); ++k) {
      const Index node = set.members[std::min(k, set.members.size() - 1)];
      const std::optional<Index> dof = DeckFreedoms::is_known(freedom) ? freedoms_.dof(node, freedom) : std::nullopt;
      if (!dof)
        refuse_at(fields.place(), "*EQUATION has degree of freedom {} of node {}, which is not solved for", freedom,
                  mesh_.node_name(node));
      const Point along = freedoms_.direction(*dof, fields.place());
      std::array axes{0, 1, 2};
      std::ranges::stable_sort(axes, std::greater(), [&](int axis) { return std::abs(along[axis]); });
      for (const int axis : axes) {
        if (coefficient * along[axis] != 0)
          equations[k].terms.push_back({*dof / 3 * 3 + axis, coefficient * along[axis]});
      }
    }
  }

  void read_equations(const Card& card) {
    Constraint constraint;
    std::vector<Equation> equations;
    std::int64_t left = 0;
    for (const DataLine& line : card.lines) {
      const Fields fields(line);
      if (fields.size() == 0) continue;
      if (left == 0) {
        left = Fields(line, 1, "the number of an equation's terms").integer(0, "the number of terms");
        if (left < 1) refuse_at(line.place, "an equation needs at least one term");
        continue;
      }
      for (std::size_t first = 0; first < fields.size(); first += 3, --left) {
        if (left == 0) refuse_at(line.place, "the equation has more terms than it says");
        add_term(fields, first, equations);
      }
      if (left > 0) continue;
      if (equations[0].terms.empty()) refuse_at(line.place, "all the equation's coefficients are zero");
      std::ranges::move(std::exchange(equations, {}), std::back_inserter(constraint.equations));
    }
    if (left > 0) refuse_at(card.lines.back().place, "the equation lacks {} of its terms", left);
    add(std::move(constraint), card, constraints_.exact);
  }

  const DeckAssembly& assembly_;
  Mesh& mesh_;
  DeckSets& sets_;
  DeckFreedoms& freedoms_;
  const DeckAnalysis& analysis_;
  Allowance& allowance_;
  std::vector<std::string>& notes_;
  const Scope* scope_ = nullptr;
  std::int64_t last_id_ = 0;
  DeckConstraints constraints_;
};

}  // namespace

void DeckConstraints::add_to(Case& problem) const {
  problem.constraints.insert(problem.constraints.end(), exact.begin(), exact.end());
  std::vector<std::uint8_t> is_determined = problem.fixed;
  for (const Constraint& constraint : problem.constraints) {
    for (const Equation& equation : constraint.equations) is_determined[equation.terms[0].dof] = 1;
  }
  for (Constraint tie : ties) {
    std::erase_if(tie.equations, [&](const Equation& equation) { return is_determined[equation.terms[0].dof] != 0; });
    for (const Equation& equation : tie.equations) is_determined[equation.terms[0].dof] = 1;
    problem.constraints.push_back(std::move(tie));
  }
}

DeckConstraints read_constraints(DeckAssembly& assembly, DeckSets& sets, DeckFreedoms& freedoms,
                                 const DeckAnalysis& analysis, Allowance& allowance, std::vector<std::string>& notes) {
  return DeckConstraintReader(assembly, sets, freedoms, analysis, allowance, notes).read();
}

}  // namespace fempinn::detail
