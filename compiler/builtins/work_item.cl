/* Ids and sizes, always of the whole range, and barriers. */

#define QUERY(name, query, beyond)                                                                           \
    BUILTIN size_t name(uint dimension) {                                                                    \
        ulong x = __yoke_query(query);                                                                       \
        ulong y = __yoke_query(query + 1);                                                                   \
        ulong z = __yoke_query(query + 2);                                                                   \
        return dimension == 0 ? x : dimension == 1 ? y : dimension == 2 ? z : beyond;                        \
    }

QUERY(get_global_id, YOKE_QUERY_GLOBAL_ID, 0)
QUERY(get_local_id, YOKE_QUERY_LOCAL_ID, 0)
QUERY(get_group_id, YOKE_QUERY_GROUP_ID, 0)
QUERY(get_global_offset, YOKE_QUERY_GLOBAL_OFFSET, 0)
QUERY(get_global_size, YOKE_QUERY_GLOBAL_SIZE, 1)
QUERY(get_num_groups, YOKE_QUERY_GROUP_COUNT, 1)
QUERY(get_local_size, YOKE_QUERY_LOCAL_SIZE, 1)
QUERY(get_enqueued_local_size, YOKE_QUERY_ENQUEUED_SIZE, 1)

BUILTIN uint get_work_dim(void) {
    return (uint)__yoke_query(YOKE_QUERY_WORK_DIM);
}

BUILTIN size_t get_global_linear_id(void) {
    size_t x = get_global_id(0) - get_global_offset(0);
    size_t y = get_global_id(1) - get_global_offset(1);
    size_t z = get_global_id(2) - get_global_offset(2);
    return (z * get_global_size(1) + y) * get_global_size(0) + x;
}

BUILTIN size_t get_local_linear_id(void) {
    return (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
}

BUILTIN void barrier(cl_mem_fence_flags flags) {
    __yoke_barrier();
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) {
    __yoke_barrier();
}

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope != memory_scope_work_group && scope != memory_scope_sub_group)
        atomic_work_item_fence(flags, memory_order_seq_cst, scope);
    __yoke_barrier();
}

/* libclc's asynchronous copies are done by the time they return, each work-item moving its share. */
BUILTIN void wait_group_events(int count, event_t *events) {
    __yoke_barrier();
}
