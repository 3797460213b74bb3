/* Writes the expressions of a footprint as a programmer would. Changes of width are left out. */
#pragma once

#include "compiler/abi.h"
#include "core/base/bytes.h"

enum { YOKE_MOST_COUNTERS = 16 };

/* One kernel's writer. Zero but for `facts` at first. */
struct yoke_formula {
    const struct yoke_kernel_facts *facts;
    struct yoke_bytes text;
    /* Of what has been written since yoke_formula_take. */
    bool has_unknown, has_id;
    uint32_t mentioned; /* A bit for each counter. */
    unsigned steps;
    /* The iteration nodes that have been called i1, i2... */
    uint32_t counters[YOKE_MOST_COUNTERS];
    unsigned counter_count;
};

/* These append to the text. */

/* A number of bytes, in units of `unit`. False, with nothing written, if it is not plainly a multiple. */
bool yoke_formula_index(struct yoke_formula *formula, uint32_t node, uint32_t unit);
/* The coordinates of a place in an image. */
void yoke_formula_pixel(struct yoke_formula *formula, uint32_t node, uint32_t image_type);
/* To an empty text. Conditions on the data, and those of loops, are left out. */
void yoke_formula_guard(struct yoke_formula *formula, uint32_t guard);
/* The condition on which the loop of a counter, from 0, goes on. */
void yoke_formula_loop(struct yoke_formula *formula, unsigned counter);

/* Empties the text, and returns what it held, which lasts until something is written. */
struct yoke_slice yoke_formula_take(struct yoke_formula *formula);
