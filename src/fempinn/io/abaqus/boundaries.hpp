#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/io/abaqus/freedoms.hpp>

namespace fempinn::detail {

/// The supports of a deck, as its steps change them.
class DeckBoundaries {
 public:
  DeckBoundaries(const DeckAssembly& assembly, DeckSets& sets, const DeckFreedoms& freedoms,
                 std::vector<std::string>& notes);

  /// Takes the *BOUNDARY cards of one step, or those from before the first.
  void change(std::span<const Card* const> cards);
  /// Sets the fixed and the prescribed values of a case, and adds the supports in local axes to its constraints.
  void apply(Case& problem) const;

 private:
  void hold(const Fields& fields, std::vector<bool>& is_given);
  std::vector<Index>* support_named(std::string_view target);
  void turn_to_global_axes(Index node, std::vector<double>& values, Constraint& local, Case& problem) const;

  const DeckAssembly& assembly_;
  DeckSets& sets_;
  const DeckFreedoms& freedoms_;
  std::vector<std::string>& notes_;
  std::vector<std::uint8_t> fixed_;  ///< This and `values_` are in each node's own axes.
  std::vector<double> values_;
  std::vector<NamedSupport> supports_;
  std::map<std::string, std::size_t> support_places_;
  bool has_noted_conflict_ = false;
};

}  // namespace fempinn::detail
