/* Program binaries, which users store and every later release must open.
 *
 * Version 1 is, in the numbers and fields of core/base/bytes.h: the 8 bytes "YOKEPROG", the version, the
 * cl_program_binary_type, the object (LLVM 22 bitcode for spir64), and a yoke_digest of all that. */
#pragma once

#include <CL/cl.h>

#include "core/base/bytes.h"

void yoke_binary_write(struct yoke_bytes *out_binary, cl_program_binary_type type, struct yoke_slice object);
/* `out_object` borrows from `binary`. Returns NULL, or what is wrong with it. */
const char *yoke_binary_read(struct yoke_slice binary, cl_program_binary_type *out_type,
                             struct yoke_slice *out_object);
