// What the compiler's process may take, and how it says that it has met a limit.
#pragma once

extern "C" {
#include "compiler/protocol.h"
}

namespace yoke {

// On the main thread, whose signals are all blocked.
void setLimits();
// Tells the client, and ends the process. A signal handler may call it.
[[noreturn]] void endAtLimit(yoke_limit limit);

} // namespace yoke
