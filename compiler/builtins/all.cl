/* The built-ins that libclc lacks or leaves to the target. A function defined here takes the place of
 * libclc's. Each is portable: it rests on the few primitives below, which every target lowers. */
#include "compiler/abi.h"

#include "widths.h"

/* `query` is a constant from yoke_query. */
__attribute__((const)) ulong __yoke_query(int query);
__attribute__((const)) int __yoke_space_of(const void *pointer); /* A yoke_space. */
/* Whether the target has the second, and the program and YOKE_MATH allow it. `operation` is a
 * yoke_approximation. */
__attribute__((const)) int __yoke_approximates(void);
__attribute__((const)) float __yoke_approximate(int operation, float x);
/* Only a GPU is ever given a texture. */
__attribute__((pure)) float4 __yoke_fetch(ulong texture, int x, int y);
void __yoke_barrier(void);
/* Within a sub-group. `lanes` are those that make the call together. A lane's number counts modulo their
 * limit. */
void __yoke_lanes_meet(void);
uint __yoke_lanes_active(void);
uint __yoke_lanes_ballot(uint lanes, int predicate);
uint __yoke_lanes_shuffle(uint lanes, uint value, uint lane);

/* The linker defines these (compiler/llvm/helpers.cpp), and every overload of __yoke_unwrap, which gives what
 * an image, a sampler or a reservation really is. */
local void *__yoke_scratch_word(void);  /* 8 bytes for the group. */
local void *__yoke_scratch_array(void); /* 8 bytes for each of its work-items. */

/* A function called shared_* depends on its arguments alone, and calls with the same ones are made once.
 * So does one called rare_*, which a GPU calls rather than inlines: each copy is slow for its driver to
 * compile. One called reading_* or writing_* does that to the image that is its first argument, and the CPU's
 * first code calls it. */

#include "bits.cl"
#include "dot.cl"
#include "generic.cl"
#include "image.cl"
#include "maths.cl"
#include "pipe.cl"
#include "work_group.cl"
#include "work_item.cl"

/* After what they share with maths.cl and the work-group functions. */
#include "doubles.cl"
#include "sub_group.cl"

/* And after the sub-group functions. */
#include "collectives.cl"
