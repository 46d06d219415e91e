// The setting `touching`: what a command does with faces that touch without sharing nodes.
#pragma once

#include <fempinn/case/case.hpp>
#include <fempinn/case/report.hpp>

namespace fempinn::detail {

/// Refuses such faces, unless they can be joined as asked or are to stay separate, which it notes. The case must be
/// valid.
void check_touching(const Case& problem, const Observer& observer);

/// A run that was begun without the setting has kept such faces separate, so its resumption does too.
void resume_touching(Case& problem);

}  // namespace fempinn::detail
