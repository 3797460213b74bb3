/* Gets a team of a given size from OpenMP, whose settings are the program's and whose runtime ends the
 * process if it cannot start a thread. */
#include <ctype.h>
#include <omp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "devices/cpu/cpu.h"

/* Room for this many more threads is left to the rest of the process, which may be starting some meanwhile.
 */
enum { SPARE_THREADS = 8 };

/* Of OpenMP's threads, in bytes; 0 for the default. */
static size_t stack_size(void) {
    static const char units[] = "BKMG";
    const char *text = getenv("OMP_STACKSIZE") ? getenv("OMP_STACKSIZE") : getenv("GOMP_STACKSIZE");
    char *rest = NULL;
    size_t size = text ? strtoull(text, &rest, 10) : 0;
    const char *letter = rest ? strpbrk(rest, "bkmgBKMG") : NULL;
    return size << 10 * (strchr(units, letter ? *letter & ~('a' - 'A') : 'K') - units);
}

struct probe {
    pthread_t thread;
    pid_t id;
    pthread_mutex_t *gate;
};

static void *wait_at_gate(void *argument) {
    struct probe *probe = argument;
    probe->id = gettid();
    pthread_mutex_lock(probe->gate);
    pthread_mutex_unlock(probe->gate);
    return NULL;
}

/* How many threads like OpenMP's can be there at once, up to `wanted`. */
static unsigned count_possible_threads(unsigned wanted) {
    struct probe *probes = calloc(wanted, sizeof *probes);
    pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    if (stack_size())
        pthread_attr_setstacksize(&attributes, stack_size());
    pthread_mutex_lock(&gate);
    unsigned count = 0;
    for (; probes && count < wanted; count++) {
        probes[count].gate = &gate;
        if (pthread_create(&probes[count].thread, &attributes, wait_at_gate, &probes[count]) != 0)
            break;
    }
    pthread_mutex_unlock(&gate);
    for (unsigned i = 0; i < count; i++) {
        pthread_join(probes[i].thread, NULL);
        /* It counts against the limits for a moment longer. */
        while (tgkill(getpid(), probes[i].id, 0) == 0)
            sched_yield();
    }
    pthread_attr_destroy(&attributes);
    free(probes);
    return count;
}

static void run_region(unsigned size, void (*run)(void *context, unsigned number), void *context) {
#pragma omp parallel num_threads(size)
    run(context, (unsigned)omp_get_thread_num());
}

void cpu_openmp_run(unsigned size, void (*run)(void *context, unsigned number), void *context) {
    unsigned possible = size > 1 ? count_possible_threads(size - 1 + SPARE_THREADS) : SPARE_THREADS;
    if (possible < size - 1 + SPARE_THREADS) {
        unsigned fewer = 1 + possible - (unsigned)yoke_min(possible, SPARE_THREADS);
        cpu_services->log(YOKE_LOG_ERROR,
                          "the limits on threads and memory leave the CPU %u of its %u threads", fewer, size);
        size = fewer;
    }
    /* These are the calling thread's own, and only a league can raise the limit on threads. */
    omp_set_dynamic(0);
    omp_set_max_active_levels(1);
    if ((unsigned)omp_get_thread_limit() >= size)
        run_region(size, run, context);
#pragma omp teams num_teams(1) thread_limit(size)
    run_region(size, run, context);
}
