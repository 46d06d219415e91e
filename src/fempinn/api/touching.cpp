#include <fempinn/api/touching.hpp>

#include <fempinn/core/fail.hpp>
#include <fempinn/fem/touching/contacts.hpp>

namespace fempinn::detail {

void check_touching(const Case& problem, const Observer& observer) {
  const std::optional<Contacts> contacts = find_contacts(problem.mesh);
  if (!contacts) return;
  const std::string found = contacts->text(problem.mesh);
  if (problem.settings.touching == Touching::separate) {
    return observer.tell(found + ". They stay separate, so no force passes between them");
  }
  const bool can_join = contacts->worst.kind == Contact::Kind::matching && !problem.settings.touching;
  refuse("{}: {}. {}, or set touching = separate (--touching separate) if no force should pass between them",
         problem.name, found,
         can_join ? "Set touching = join (--touching join) to merge their nodes"
                  : "The faces do not match node for node, so they cannot be joined. Mesh them to match");
}

void resume_touching(Case& problem) {
  if (problem.settings.touching) return;
  validate(problem.mesh, problem.name);
  if (find_contacts(problem.mesh)) problem.settings.touching = Touching::separate;
}

}  // namespace fempinn::detail
