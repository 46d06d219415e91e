// What every command checks, and warns of, before and after its work.
#pragma once

#include <fempinn/api/resources.hpp>
#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>
#include <fempinn/core/function_ref.hpp>

namespace fempinn::detail {

/// A copy of a program's own case with its mirrored bodies reordered and its laws prepared, as a reader would have;
/// nothing if it needs neither.
std::optional<Case> prepared_copy(const Case& problem, const Observer& observer);

void check_for_training(const Case& problem, const Observer& observer);
/// For a further case of a run, and for one that a model was not trained on.
void check_other_mesh(const Case& problem, const char* command, const Observer& observer);
void check_for_solving(const Case& problem, const Observer& observer);
/// Checks the case that a Solver keeps. It needs no loads, since they come with each solve.
void check_for_keeping(const Case& problem, const Observer& observer);
/// Refuses a case that is more than one solve of a linear or a hyperelastic body, which is all that a network or the
/// tape can stand in for.
void require_one_elastic_solve(const Case& problem, const char* command);
/// Checks and prepares a case for Mechanics or Adjoint, which messages call `user`. Their arrays are at the case's own
/// nodes, so a case whose solution would add or join nodes is refused.
Case case_on_its_own_nodes(const Case& given, const char* user, bool needs_whole_body);
/// Gives the case the model's network and elements, and then checks it.
void check_for_predicting(const Model& model, Case& problem, const Observer& observer);

/// Warns of a model that is of little use, and fails if its training has run away while staying finite.
void check_trained(const Case& problem, const RunReport& report, const Observer& observer);
void check_predicted(const SolveReport& report, const Observer& observer);

/// Adds to `planned` the refusal of a lent arena that would prove too small only after training.
Observer guard_arena(Observer observer, const Resources& resources);

/// The size of the arena that `work` needs. It is lent an arena of one byte, and its refusal of that tells the size.
std::size_t arena_asked_for(FunctionRef<void(const Resources&)> work);

}  // namespace fempinn::detail
