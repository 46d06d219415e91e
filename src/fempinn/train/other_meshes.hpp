// The weights of the energy formulation know no mesh. So training may start from those of any model, several cases may
// train them together, and they may predict for a new mesh, which only needs a reference body of its own.
#pragma once

#include <fempinn/case/report.hpp>
#include <fempinn/train/mapping/solved_case.hpp>

namespace fempinn::detail {

/// Gives the settings the network of the case's start model, and refuses a run whose weights cannot be shared.
void choose_shared_network(const Case& problem, Settings& settings);

/// An observer that puts the name of a further case before each warning and note. It borrows both.
Observer naming(const Case& problem, const Observer& observer);

/// A case as it is solved, with a model that has the settings of another and a reference body of its own.
class OtherMesh {
 public:
  /// The case is borrowed. The model has no weights, and no stages if the case has nothing to learn from.
  OtherMesh(const Case& problem, const Settings& settings, const Observer& observer);

  SolvedCase& solved() { return solved_; }
  const Case& problem() const { return solved_.get(); }
  const Model& model() const { return model_; }
  void take_weights(const Model& trained);

 private:
  SolvedCase solved_;
  Model model_;
};

/// Whether the model is one for any mesh, and the case has another mesh, or other supports, laws or elements.
bool is_on_other_mesh(const Model& model, const Case& problem);

}  // namespace fempinn::detail
