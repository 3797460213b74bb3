/* The conversation between the library and yoke-compiler: one request, one reply, each a message of numbers
 * and fields (core/base/bytes.h). Both ends come from one build, so it has no version.
 *
 * A request is the client's current folder, then the job, which is what the cache is keyed on:
 *   YOKE_JOB_COMPILE   options, source, then a name and a text for each embedded header -> object
 *   YOKE_JOB_TRANSLATE options, SPIR-V, then an id (number) and a value for each constant -> object
 *   YOKE_JOB_ARCHIVE   options, objects...                                              -> object
 *   YOKE_JOB_LINK      options, objects...                                              -> variables, kernels
 *   YOKE_JOB_GENERATE  target; variant, exact maths and assembly (numbers); facts, known words, IR
 *                      -> code; then why it is scalar, a remedy, a file and a line, all empty if it is not
 *   YOKE_JOB_FUSE      strided (number); roles; each part's facts, places and IR             -> facts, IR
 *
 * A reply is a verdict (number), the log, the files consulted, then the results above. The files consulted
 * are a path and a yoke_digest each, empty for a file that was not there. A reply of one byte, a yoke_limit,
 * is the last of a compiler that has met that limit. */
#pragma once

#include "core/base/bytes.h"

enum yoke_job_kind {
    YOKE_JOB_COMPILE,
    YOKE_JOB_ARCHIVE,
    YOKE_JOB_LINK,
    YOKE_JOB_GENERATE,
    YOKE_JOB_FUSE,
    YOKE_JOB_TRANSLATE
};
enum yoke_verdict { YOKE_VERDICT_DONE, YOKE_VERDICT_BAD_OPTIONS, YOKE_VERDICT_FAILED };
enum yoke_limit {
    YOKE_LIMIT_MEMORY,
    YOKE_LIMIT_STACK,
    YOKE_LIMIT_PROCESSOR_TIME,
    YOKE_LIMIT_FILE_SIZE,
    YOKE_LIMIT_MACROS
};

/* Linux leaves at least 128 MiB below a stack. The tokens are several times what the largest programs that we
 * know have their macros make, and take about a second. */
enum { YOKE_COMPILER_MEMORY_MIB = 8192, YOKE_COMPILER_STACK_MIB = 100, YOKE_MOST_MACRO_TOKENS = 1 << 25 };

/* The descriptor on which yoke-compiler finds its socket. */
enum { YOKE_COMPILER_SOCKET = 3 };

struct yoke_digest {
    unsigned char bytes[16];
};

struct yoke_digest yoke_digest_of(struct yoke_slice content);

/* False if the other end has gone. Neither raises SIGPIPE. */
bool yoke_send_message(int socket, struct yoke_slice message);
bool yoke_receive_message(int socket, struct yoke_bytes *out_message);

/* A link with this one option compiles bounds tests in, and a table follows each kernel's facts and IR:
 *   a count of objects; for each, its argument or UINT64_MAX, its size if that is fixed, and a text about it
 *   a count of sites; for each, its file (a field), its line, whether it writes, and its bytes if they are
 * fixed The print buffer then has 64-bit words at YOKE_CHECKS_OFFSET. The runtime gives the first: each
 * argument's size. One for each site follows, where an access that is out of bounds leaves its offset, above
 * the YOKE_OBJECT_BITS of its object's number, from 1. */
#define YOKE_CHECK_OPTION "-check"
#define YOKE_UNCHECKED_SIZE (UINT64_C(1) << 63)
enum { YOKE_CHECKS_OFFSET = 128, YOKE_OBJECT_BITS = 16, YOKE_MOST_CHECKED = (1 << YOKE_OBJECT_BITS) - 1 };

/* The sizes take whole patterns of a fill. */
static inline uint64_t yoke_first_check_word(uint64_t argument_count) {
    return (argument_count + 15) / 16 * 16;
}
