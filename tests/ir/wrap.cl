// PORTABLE-LABEL: @user.indexes
// PORTABLE: mul nsw i32
// PORTABLE: add nsw i32
// PORTABLE: store
// PORTABLE: add nsw i32
int place(int row, int column, int pitch) {
    return row * pitch + column;
}

kernel void indexes(global int *a, int n, int step) {
    for (int k = 0; k <= n; k += step)
        a[place(k, get_global_id(0), n)] = k;
}

// PORTABLE-LABEL: @user.hashes
// PORTABLE-NOT: nsw
kernel void hashes(global int *a, int n) {
    int hash = (int)get_global_id(0) * n + 1;
    a[hash & 255] = hash;
}
