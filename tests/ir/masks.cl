// From sm_70, the lanes that reach a shuffle are computed, and never asked of `activemask`.

// PTX-LABEL: .entry {{.*}}all_lanes
// PTX-NOT: {{activemask|vote}}
// PTX: shfl.sync.idx.b32 {{.*}}, 31, -1;
kernel void all_lanes(global int *a) {
    int value = a[get_global_id(0)];
    if (value > 3)
        value = a[value];
    a[get_global_id(0)] = sub_group_shuffle_xor(value, 1);
}

// PTX-LABEL: .entry {{.*}}some_lanes
// PTX-NOT: activemask
// PTX: vote.sync.ballot.b32
// PTX-NOT: activemask
kernel void some_lanes(volatile global int *a) {
    int i = get_global_id(0);
    for (int turn = 0; turn < a[i]; turn++) {
        if (a[i + 1] == 3)
            continue;
        if (a[i + 2] || a[i + 3])
            a[i] = sub_group_shuffle_xor(turn, 1) + sub_group_ballot(turn > 2).x;
        if (a[i + 4])
            return;
        a[i + 5] = 1;
    }
    a[i] = sub_group_broadcast_first(i);
}
