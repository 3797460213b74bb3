#include "core/base/userfault.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "core/base/arithmetic.h"
#include "core/base/log.h"
#include "core/base/thread.h"

enum { PAGE = 4096 };

static int faults = -1;
static void (*_Atomic report)(uintptr_t address);

static void *serve(void *unused) {
    void (*touched)(uintptr_t address) = report;
    struct uffd_msg message;
    for (ssize_t size;
         (size = read(faults, &message, sizeof message)) > 0 || errno == EINTR || errno == EAGAIN;)
        if (size > 0 && message.event == UFFD_EVENT_PAGEFAULT)
            touched(message.arg.pagefault.address);
    return unused;
}

/* Not the mode that needs no privilege: in that, a system call on a shut view would fail. */
static void start(void) {
    struct uffdio_api api = {UFFD_API, .features = UFFD_FEATURE_MISSING_SHMEM | UFFD_FEATURE_MINOR_SHMEM};
    faults = (int)syscall(SYS_userfaultfd, O_CLOEXEC);
    if (faults >= 0 && ioctl(faults, UFFDIO_API, &api) == 0 &&
        yoke_thread_start("yoke-faults", serve, NULL, NULL))
        return;
    yoke_log(YOKE_LOG_WARN, "shared allocations stay in host memory, because userfaultfd is refused: %s",
             strerror(errno));
    if (faults >= 0)
        close(faults);
    faults = -1;
}

bool yoke_userfault_start(void (*touched)(uintptr_t address)) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    report = touched;
    pthread_once(&once, start);
    return faults >= 0;
}

bool yoke_views_init(struct yoke_views *views, uint64_t size) {
    size = yoke_round_up(size, PAGE);
    size_t padded = size + 2UL * PAGE;
    char *own = mmap(NULL, padded, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (own == MAP_FAILED)
        return false;
    /* A child would otherwise write to its parent's bytes. The second mapping inherits the advice. */
    madvise(own, padded, MADV_HUGEPAGE);
    char *program =
        madvise(own, padded, MADV_DONTFORK) == 0 ? mremap(own, 0, padded, MREMAP_MAYMOVE) : MAP_FAILED;
    if (program == MAP_FAILED)
        munmap(own, padded);
    else
        *views = (struct yoke_views){program + PAGE, own + PAGE, size};
    return program != MAP_FAILED;
}

void yoke_views_finish(const struct yoke_views *views) {
    munmap(views->program - PAGE, views->size + 2UL * PAGE);
    munmap(views->own - PAGE, views->size + 2UL * PAGE);
}

/* The pages stay, and only the view's entries for them go. */
bool yoke_views_shut(const struct yoke_views *views, uint64_t begin, uint64_t end) {
    struct uffdio_register request = {{(uintptr_t)views->program + begin, end - begin},
                                      .mode = UFFDIO_REGISTER_MODE_MISSING | UFFDIO_REGISTER_MODE_MINOR};
    if (ioctl(faults, UFFDIO_REGISTER, &request) != 0)
        return false;
    /* After mlockall the first is refused. The second is Linux 5.18's. */
    return madvise(views->program + begin, end - begin, MADV_DONTNEED) == 0 ||
           madvise(views->program + begin, end - begin, MADV_DONTNEED_LOCKED) == 0;
}

void yoke_views_open(const struct yoke_views *views, uint64_t begin, uint64_t end) {
    struct uffdio_range range = {(uintptr_t)views->program + begin, end - begin};
    /* Page by page needs no mapping more, so it serves a process that has none left. */
    bool is_open = ioctl(faults, UFFDIO_UNREGISTER, &range) == 0;
    for (uint64_t at = begin; !is_open && at < end; at += PAGE) {
        (void)*(volatile const char *)(views->own + at);
        ioctl(faults, UFFDIO_CONTINUE,
              &(struct uffdio_continue){.range = {(uintptr_t)views->program + at, PAGE}});
    }
    ioctl(faults, UFFDIO_WAKE, &range);
}
