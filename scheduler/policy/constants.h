/* Every number that the policy is tuned by, with its trade-off. docs/scheduling.md has the rule. */
#pragma once

/* Estimates. Deviations are of natural logarithms. */

/* The weight of a sample that is lower than the estimate; a higher one has the rest, as noise only adds time.
 * More forgets a stall sooner, and notices a real slowdown later. */
#define YOKE_TRUST_IN_LOWER 0.75
/* How far a guess from the stated speeds may be off. More tries slow members more often, and commits to fast
 * ones later. */
#define YOKE_GUESS_DEVIATION 0.7
/* The same for a first sample, and for one of another size or a like member. */
#define YOKE_SAMPLE_DEVIATION 0.25
/* A split that has not been timed is expected to take this share longer than its price, and feared to take
 * thrice that share, unless it is long and all arithmetic. More leaves close calls whole. */
#define YOKE_SPLIT_EXCESS 0.1
/* The variance that an estimate gains whenever the run doubles without a sample. More notices changes in idle
 * members sooner, and spends more of the budget. */
#define YOKE_DRIFT 0.005
/* Hoped and feared times are this many deviations from the expected. */
#define YOKE_DEVIATIONS 2.0

/* The rule. */

/* Trials may lose this share of the time so far. More finds a better plan sooner, and loses more where there
 * is none. */
#define YOKE_TRIAL_SHARE 0.02
/* A smaller gain moves nothing. Less chases noise; more leaves that much unused. */
#define YOKE_MARGIN 0.02
/* A decision is repeated for a quarter to four times this long, and iterations are timed over an eighth at
 * least. Less reacts sooner, and takes more of the host's time. */
#define YOKE_DECISION_NS 1e6

/* What devices do not state. */

/* A CPU's first piece of a kernel may take this many times as long as later ones, a GPU's the root of that,
 * and this much more: threads, page faults, cold code. More forgives a slow start, and needs a second launch
 * to see a slow member. */
#define YOKE_COLDNESS 2.5
#define YOKE_COLD_START_NS 100e3
/* For handing out a part or a chunk, and hearing of it from another thread. More leaves short launches whole.
 */
#define YOKE_PART_NS 6e3
/* What a launch that is split among GPUs takes the host, with its halos. Only a piece's time beyond this
 * counts towards starting more of them. Less starts them sooner, which stalls the first, for launches that
 * stay whole. */
#define YOKE_SPLIT_NS 60e3
/* The speed of a copy on one core. Less keeps small copied data on GPUs. */
#define YOKE_CORE_BYTES_PER_NS 8.0
/* More cores are faster by the root of their number, up to this many. */
#define YOKE_COPYING_CORES 16
/* A copy to or from pinned slots, which stay in cache, takes the cores this share of one within the host. */
#define YOKE_STAGING_SHARE 0.7

/* Chunks. */

/* A chunk, or its crossing, takes this long at least. Less overlaps more and ends more evenly, in more steps.
 */
#define YOKE_CHUNK_NS 150e3
/* A part that may be stolen from has about this many. More suits uneven work, and needs longer launches. */
#define YOKE_CHUNKS_OF_PART 8
