/* Pipes. Launches that use one pipe run one after another, so within a launch only one end moves, and a
 * packet needs no commit to be seen. Clang calls these with the packet's size and alignment last. */

#define PIPE struct yoke_pipe_header *
/* A reservation is the number of its first packet, counted since the pipe was made. */
#define RESERVATION void *
#define REFUSED ULONG_MAX

static global struct yoke_pipe_header *header_of(PIPE channel) {
    return (global struct yoke_pipe_header *)channel;
}

static ulong reserve(volatile global ulong *end, ulong limit, uint count) {
    for (ulong first = *end; first + count <= limit;) {
        ulong seen = atom_cmpxchg(end, first, first + count);
        if (seen == first)
            return first;
        first = seen;
    }
    return REFUSED;
}

static global uchar *packet_at(PIPE channel, RESERVATION reservation, uint index, uint size) {
    return (global uchar *)header_of(channel) + YOKE_PIPE_HEADER_SIZE +
           ((ulong)reservation + index) % header_of(channel)->capacity * size;
}

BUILTIN size_t __yoke_unwrap(reserve_id_t);

BUILTIN bool is_valid_reserve_id(reserve_id_t reservation) {
    return __yoke_unwrap(reservation) != REFUSED;
}

#define TOGETHER(group, verb, me, ...)                                                                       \
    RESERVATION __##group##_reserve_##verb##_pipe(PIPE channel, uint count, uint size, uint alignment) {     \
        ulong first = me ? 0 : (ulong)__reserve_##verb##_pipe(channel, count, size, alignment);              \
        return (RESERVATION)group##_broadcast(first, __VA_ARGS__);                                           \
    }                                                                                                        \
    void __##group##_commit_##verb##_pipe(PIPE channel, RESERVATION reservation, uint size, uint alignment) {}

#define PIPE_END(verb, end, limit, to, from)                                                                 \
    RESERVATION __reserve_##verb##_pipe(PIPE channel, uint count, uint size, uint alignment) {               \
        global struct yoke_pipe_header *header = header_of(channel);                                         \
        return (RESERVATION)reserve(&header->end, limit, count);                                             \
    }                                                                                                        \
    TOGETHER(work_group, verb, get_local_linear_id(), 0, 0, 0)                                               \
    TOGETHER(sub_group, verb, get_sub_group_local_id(), 0)                                                   \
    void __commit_##verb##_pipe(PIPE channel, RESERVATION reservation, uint size, uint alignment) {}         \
    int __##verb##_pipe_4(PIPE channel, RESERVATION reservation, uint index, uchar *own, uint size,          \
                          uint alignment) {                                                                  \
        if ((ulong)reservation == REFUSED)                                                                   \
            return -1;                                                                                       \
        global uchar *packet = packet_at(channel, reservation, index, size);                                 \
        __builtin_memcpy(to, from, size);                                                                    \
        return 0;                                                                                            \
    }                                                                                                        \
    int __##verb##_pipe_2(PIPE channel, uchar *own, uint size, uint alignment) {                             \
        return __##verb##_pipe_4(channel, __reserve_##verb##_pipe(channel, 1, size, alignment), 0, own,      \
                                 size, alignment);                                                           \
    }

PIPE_END(read, read_count, header->written_count, own, packet)
PIPE_END(write, written_count, header->read_count + header->capacity, packet, own)

#define PIPE_QUERIES(access)                                                                                 \
    uint __get_pipe_num_packets_##access(PIPE channel, uint size, uint alignment) {                          \
        return header_of(channel)->written_count - header_of(channel)->read_count;                           \
    }                                                                                                        \
    uint __get_pipe_max_packets_##access(PIPE channel, uint size, uint alignment) {                          \
        return header_of(channel)->capacity;                                                                 \
    }

PIPE_QUERIES(ro)
PIPE_QUERIES(wo)
