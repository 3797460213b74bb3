#include "compiler/llvm/limits.h"

#include <llvm/Support/ErrorHandling.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace yoke {
namespace {

constexpr rlim_t mebibyte = 1 << 20;

uintptr_t stackTop;

// The kernel sends SIGXFSZ in the process's own name. Whatever another process sends is meant for the
// program.
void onSignal(int number, siginfo_t *info, void * /*context*/) {
    if (info->si_code <= SI_USER && info->si_pid != getpid())
        return;
    if (number != SIGSEGV)
        endAtLimit(number == SIGXCPU ? YOKE_LIMIT_PROCESSOR_TIME : YOKE_LIMIT_FILE_SIZE);
    if (stackTop - reinterpret_cast<uintptr_t>(info->si_addr) < (YOKE_COMPILER_STACK_MIB + 1) * mebibyte)
        endAtLimit(YOKE_LIMIT_STACK);
    signal(SIGSEGV, SIG_DFL);
}

template <typename Choice> void setLimit(int resource, Choice choose) {
    rlimit limit = {};
    getrlimit(resource, &limit);
    limit.rlim_cur = std::min(choose(limit), limit.rlim_max);
    setrlimit(resource, &limit);
}

} // namespace

void endAtLimit(yoke_limit limit) {
    char byte = static_cast<char>(limit);
    yoke_send_message(YOKE_COMPILER_SOCKET, {&byte, 1});
    _exit(0);
}

void setLimits() {
    llvm::install_bad_alloc_error_handler([](void *, const char *, bool) { endAtLimit(YOKE_LIMIT_MEMORY); });
    llvm::install_out_of_memory_new_handler();
    setLimit(RLIMIT_DATA,
             [](rlimit given) { return std::min(given.rlim_cur, YOKE_COMPILER_MEMORY_MIB * mebibyte); });
    setLimit(RLIMIT_STACK, [](rlimit) { return YOKE_COMPILER_STACK_MIB * mebibyte; });
    // At the hard limit there is no warning.
    setLimit(RLIMIT_CPU, [](rlimit given) {
        return given.rlim_cur -
               (given.rlim_cur == given.rlim_max && given.rlim_cur > 1 && given.rlim_cur != RLIM_INFINITY);
    });

    static char handlersStack[64 << 10];
    stack_t stack = {handlersStack, 0, sizeof handlersStack};
    sigaltstack(&stack, nullptr);
    stackTop = reinterpret_cast<uintptr_t>(__builtin_frame_address(0));
    struct sigaction action = {};
    action.sa_sigaction = onSignal;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    sigset_t handled;
    sigemptyset(&handled);
    for (int number : {SIGSEGV, SIGXCPU, SIGXFSZ}) {
        sigaction(number, &action, nullptr);
        sigaddset(&handled, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &handled, nullptr);
}

} // namespace yoke
