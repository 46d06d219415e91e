#include <fempinn/api/touching.hpp>

#include <fempinn/core/fail.hpp>
#include <fempinn/core/wording.hpp>
#include <fempinn/fem/constraints/ties.hpp>
#include <fempinn/fem/voxel/voxel_mesh.hpp>
#include <fempinn/mesh/touching/contacts.hpp>
#include <fempinn/train/mapping/case_map.hpp>
#include <fempinn/train/mapping/joined_nodes.hpp>

namespace fempinn::detail {
namespace {

void check_contacts(const Case& problem, const Mesh& mesh, const Observer& observer) {
  // Voxels that touch share their nodes, and recognising voxels takes a third of the time of a search for contacts.
  if (const auto voxels = find_voxels(mesh); voxels && voxels->distortion == 0) return;
  const std::optional<Contacts> contacts = find_contacts(mesh, constrained_nodes(mesh, problem.constraints));
  if (!contacts) return;
  const std::string found = contacts->text(mesh);
  if (problem.settings.touching == Touching::separate) {
    return observer.tell(found + ". They stay separate, so no force passes between them");
  }
  const Contact::Kind kind = contacts->worst.kind;
  if (problem.settings.touching == Touching::tie && kind != Contact::Kind::split_edge)
    return observer.tell(found + ". They are tied");
  const bool can_join =
      (kind == Contact::Kind::matching || kind == Contact::Kind::split_edge) && !problem.settings.touching;
  refuse("{}: {}. {}, or set touching = separate (--touching separate) if no force should pass between them",
         problem.name, found,
         can_join ? "Set touching = join (--touching join) to merge their nodes"
                  : "The faces do not match node for node, so they cannot be joined. Mesh them to match, or set "
                    "touching = tie (--touching tie) to make the finer ones follow the others");
}

}  // namespace

void check_touching(const Case& problem, const Observer& observer) {
  const CaseMap map{.nodes = joined_nodes(problem)};
  if (map.nodes.empty()) return check_contacts(problem, problem.mesh, observer);
  const Mesh joined = map.solved_mesh(problem.mesh);
  validate(joined, problem.name + ", once its nodes are joined");
  check_contacts(problem, joined, observer);
  Index count = 0;
  for (Index node = 0; node < joined.node_count(); ++node) count += map.nodes[node] != node ? 1 : 0;
  observer.tell(fmt::format("joined to another in the same place: {}", counted(count, "node")));
}

void resume_touching(Case& problem) {
  if (problem.settings.touching) return;
  validate(problem.mesh, problem.name);
  if (find_contacts(problem.mesh)) problem.settings.touching = Touching::separate;
}

}  // namespace fempinn::detail
