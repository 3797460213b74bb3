#include "scheduler/commands/housekeeping.h"

#include "scheduler/graph/graph.h"
#include "scheduler/report/document.h"

/* Longer would lose more of a killed job's report; shorter would wake an idle process more often. */
enum { PERIOD_NS = 500000000 };

/* A GPU's driver frees nothing before the device is idle, and allocations would wait meanwhile. */
static bool is_busy(const struct yoke_device *device) {
    yoke_scheduler_lock();
    bool has_work = device && device->taken_count != device->ended_count;
    yoke_scheduler_unlock();
    return has_work;
}

static void *keep_house(void *unused) {
    for (;;) {
        yoke_nap(PERIOD_NS);
        yoke_documents_update(false);
        for (unsigned i = 0; i < yoke_node_count(); i++)
            if (yoke_node_at(i)->pooled && !is_busy(yoke_node_at(i)->device))
                yoke_node_trim(yoke_node_at(i));
    }
    return unused;
}

void yoke_housekeeping_start(void) {
    yoke_documents_own();
    yoke_documents_update(true);
    if (!yoke_thread_start("yoke-keep-house", keep_house, NULL, NULL))
        yoke_log(YOKE_LOG_WARN, "no thread can be started to shrink pools and rewrite reports");
}
