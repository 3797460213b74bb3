/* Every number that the policy is tuned by, with its trade-off. docs/scheduling.md has the rule. */
#pragma once

/* Estimates. Deviations are of natural logarithms. */

/* The weight of a sample that is lower than the estimate; a higher one has the rest, as noise only adds time.
 * More forgets a stall sooner, and notices a real slowdown later. */
#define YOKE_TRUST_IN_LOWER 0.75
/* A kernel of which nothing is known takes this many times as long as at the stated speeds, which are peaks.
 * More moves and splits first launches sooner. */
#define YOKE_USUAL_MISS 2.5
/* How far such a guess may be off. More tries slow members more often, and commits to fast ones later. */
#define YOKE_GUESS_DEVIATION 0.7
/* The same for a first sample, which is cold, and for one of another size or a like member. */
#define YOKE_SAMPLE_DEVIATION 0.25
/* The same for a whole iteration that has not been timed. More tries close rivals sooner. */
#define YOKE_ITERATION_DEVIATION 0.05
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
/* A decision is repeated for up to this long, and iterations are timed over as long at least. Less reacts
 * sooner, and takes more of the host's time. */
#define YOKE_DECISION_NS 1e6

/* What devices do not state. */

/* For a member's first piece of a kernel: threads, page faults, cold code. More keeps short runs in place. */
#define YOKE_COLD_START_NS 100e3
/* For handing out a part or a chunk, and hearing of it from another thread. More leaves short launches whole.
 */
#define YOKE_PART_NS 8e3
/* The speed of a copy on one core. Less keeps small copied data on GPUs. */
#define YOKE_CORE_BYTES_PER_NS 8.0
/* A copy to or from pinned slots, which stay in cache, takes the cores this share of one within the host. */
#define YOKE_STAGING_SHARE 0.7

/* Chunks. */

/* A chunk, or its crossing, takes this long at least. Less overlaps more and ends more evenly, in more steps.
 */
#define YOKE_CHUNK_NS 150e3
/* A part that may be stolen from has about this many. More suits uneven work, and needs longer launches. */
#define YOKE_CHUNKS_OF_PART 8
