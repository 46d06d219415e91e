#pragma once

#include <fempinn/host.hpp>

namespace fempinn::cli {

/// From now on SIGINT, SIGTERM and SIGHUP end the process at once, and remove its incomplete outputs. But while there
/// are steps that no checkpoint holds, the first of them only asks the run to stop. It always does on a rank
/// that does not lead, whose exit would have the launcher kill rank 0 before that has saved.
void handle_signals(bool leads);

/// Lets that handler follow the steps and the checkpoints, and passes on its request.
Observer watching_signals(Observer observer);

/// 128 and the number of the signal.
int stopped_status();

}  // namespace fempinn::cli
