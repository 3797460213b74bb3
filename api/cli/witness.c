#include "api/cli/witness.h"

#include <errno.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/cli/console.h"

/* Slurm signals a job's processes one by one. A signal for this process alone is late by this much. */
enum { PATIENCE_NS = 50000000 };

/* `pkill yoke` must not find the witness, or the signal would seem to have been for all. */
static void hide(char **words) {
    prctl(PR_SET_NAME, "witness");
    while (words[1])
        words++;
    char *first = program_invocation_short_name;
    memset(first, 0, (size_t)(*words + strlen(*words) - first));
}

static _Noreturn void serve(int socket) {
    for (siginfo_t asked, seen; read(socket, &asked, sizeof asked) == sizeof asked;) {
        sigset_t awaited;
        sigemptyset(&awaited);
        sigaddset(&awaited, asked.si_signo);
        bool saw = sigtimedwait(&awaited, &seen, &(struct timespec){.tv_nsec = PATIENCE_NS}) > 0 &&
                   seen.si_pid == asked.si_pid;
        if (write(socket, &saw, sizeof saw) < 0)
            break;
    }
    _exit(EXIT_SUCCESS);
}

struct yoke_witness yoke_witness_start(char **words) {
    int ends[2];
    pid_t process = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
    if (process < 0)
        YOKE_QUIT(EXIT_FAILURE, errno, "cannot start a process");
    close(ends[process > 0]);
    if (process > 0)
        return (struct yoke_witness){process, ends[0]};
    hide(words);
    serve(ends[1]);
}

bool yoke_witness_saw(const struct yoke_witness *witness, const siginfo_t *info) {
    bool saw = false;
    return send(witness->socket, info, sizeof *info, MSG_NOSIGNAL) > 0 &&
           read(witness->socket, &saw, sizeof saw) > 0 && saw;
}

void yoke_witness_finish(const struct yoke_witness *witness) {
    close(witness->socket);
    waitpid(witness->process, NULL, 0);
}
