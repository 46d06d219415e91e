#pragma once

#include <fempinn/host.hpp>

namespace fempinn::cli {

/// From now on SIGINT, SIGTERM and SIGHUP end the process at once, and remove its incomplete outputs. But while there
/// are steps that no checkpoint holds, the first of them only asks the run to stop. On any rank but 0 the first signal
/// never ends the process, since the launcher would then kill rank 0 before it has saved.
void handle_signals(bool leads);

/// Lets that handler follow the steps and the checkpoints, and passes on its request.
Observer watching_signals(Observer observer);

/// The exit status after a signal: 128 plus the signal's number.
int stopped_status();

}  // namespace fempinn::cli
