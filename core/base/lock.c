#include "core/base/lock.h"

#ifdef YOKE_CHECKS_LOCKS
_Thread_local unsigned yoke_held_locks;
#endif
