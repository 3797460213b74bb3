/* The built-ins that libclc lacks or leaves to the target. A function defined here takes the place of
 * libclc's. Each is portable: it rests on the few primitives below, which every target lowers. */
#include "compiler/abi.h"

#define BUILTIN __attribute__((overloadable))

/* `query` is a constant from yoke_query. */
__attribute__((const)) ulong __yoke_query(int query);
void __yoke_barrier(void);

#include "native.cl"
#include "work_item.cl"
