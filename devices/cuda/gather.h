/* The parameters of the kernels that copy and merge from peers. */
#pragma once

#include <stdint.h>

#define CUDA_GATHER_SYMBOL "yoke_gather"
#define CUDA_MERGE_SYMBOL "yoke_merge"

/* More would make each launch's parameters slower to send. */
enum { CUDA_MOST_GATHERED = 16 };

/* Its strips are copied in no order. */
struct cuda_gather {
    struct cuda_gathered_strip {
        uint64_t to, from, to_pitch, from_pitch;
        uint32_t begin, end;      /* The threads that copy it. */
        uint32_t row_units, unit; /* Each moves a unit of so many bytes. */
    } strips[CUDA_MOST_GATHERED];
    uint32_t count, threads;
};

/* The second parameter of a merge. */
struct cuda_merge {
    uint64_t twin_distance;
    uint64_t sign;  /* The highest bit of a unit, where they compare as signed; else 0. */
    uint64_t merge; /* A yoke_merge. */
};
