// That buffers are apart says nothing of other work-items, which use the same ones. So in each of these loops
// the sum is loaded and stored on every iteration, and nothing of the next is loaded before `between`.
#define LOOP(name, between)                                                                                  \
    kernel void name(global int *sums, global int *rows, volatile global int *flag, int n) {                 \
        for (int k = 0; k < n; k++) {                                                                        \
            between;                                                                                         \
            sums[get_global_id(0)] += rows[k];                                                               \
        }                                                                                                    \
        rows[get_global_id(0)] = 0;                                                                          \
    }

// HOT-LABEL: .entry k_with_barrier
// HOT-NOT: ld.global
// HOT: bar.sync
// HOT-COUNT-2: ld.global.b32
// HOT-NOT: {{ld.global|bar.sync}}
// HOT: st.global
LOOP(with_barrier, barrier(CLK_GLOBAL_MEM_FENCE))

// HOT-LABEL: .entry k_with_fence
// HOT-NOT: ld.global
// HOT: fence
// HOT-COUNT-2: ld.global.b32
// HOT-NOT: {{ld.global|fence\.}}
// HOT: st.global
LOOP(with_fence, mem_fence(CLK_GLOBAL_MEM_FENCE))

// HOT-LABEL: .entry k_with_atomic
// HOT-NOT: ld.global
// HOT: atom.
// HOT-COUNT-2: ld.global.b32
// HOT-NOT: {{ld.global|atom\.}}
// HOT: st.global
LOOP(with_atomic, atomic_inc(flag))

// HOT-LABEL: .entry k_with_volatile_store
// HOT-NOT: ld.global
// HOT: st.volatile
// HOT-COUNT-2: ld.global.b32
// HOT-NOT: {{ld.global|st.volatile}}
// HOT: st.global
LOOP(with_volatile_store, *flag = k)

// HOT-LABEL: .entry k_with_volatile_load
// HOT-NOT: ld.global
// HOT: ld.volatile
// HOT-COUNT-2: ld.global.b32
// HOT-NOT: {{ld.global|ld.volatile}}
// HOT: st.global
LOOP(with_volatile_load, while (*flag < k))
