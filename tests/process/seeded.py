"""Kernels for tests/launcher.c with faults in them, and others that only look so."""

HEAD = (
    "kernel void {}(global int *a, global int *b, local int *l, int n) {{ "
    "int i = get_global_id(0), t = get_local_id(0);"
)

# Name, launch, lines (the one with a fault ends in //), what is said of it, and the sum of `a` without the fault.
FAULTS = [
    (
        "one_too_many",
        "1001:0:0",
        ["a[i] = 1; //"],
        r"writes 4 bytes at byte 4000 of a \(argument 0\), which has 4000",
        1000,
    ),
    ("reads_before", "1000:0:0", ["int x = b[i - 1]; //", "a[i] = x;"], r"reads 4 bytes at byte -4 of b ", 498501),
    ("loose_guard", "1024:64:1000", ["if (i <= n)", "a[i] = 2; //"], r"writes 4 bytes at byte 4000 of a ", 2000),
    ("gathers", "1000:0:0", ["int j = b[i] + 1;", "a[i] = b[j]; //"], r"reads 4 bytes at byte 4000 of b ", 499500),
    ("scatters", "1000:0:0", ["int j = b[i] == 7 ? 1 << 28 : i;", "a[j] = 1; //"], r"writes .* 1073741824 of a ", 999),
    ("loops", "64:64:1001", ["for (int j = i; j < n; j += 64)", "a[j] = 1; //"], r"writes .* 4000 of a ", 1000),
    ("walks", "1:1:1001", ["global int *p = a;", "while (n--)", "*p++ = 1; //"], r"writes .* 4000 of a ", 1000),
    (
        "accumulates",
        "1001:0:3",
        ["for (int j = 0; j < n; j++)", "a[i] = b[j] + 1; //"],
        r"writes .* 4000 of a ",
        3000,
    ),
    ("chooses", "2:1:1000", ["global int *p = i ? b + 1 : a;", "a[i] = p[n - 1]; //"], r"reads .* 4000 of b ", 0),
    ("counts", "1000:0:0", ["atomic_inc(a + b[i] + 1); //"], r"writes 4 bytes at byte 4000 of a ", 999),
    (
        "straddles",
        "1:1:0",
        ["int4 v = vload4(0, b + 997 + n); //", "a[0] = v.w;"],
        r"reads \d+ bytes at byte \d+ of b ",
        0,
    ),
    (
        "local_argument",
        "64:64:0",
        ["l[t + 1] = 1; //", "barrier(CLK_LOCAL_MEM_FENCE);", "a[i] = l[max(t, 1)];"],
        r"writes 4 bytes at byte 256 of l \(argument 2\), which has 256",
        64,
    ),
    (
        "local_variable",
        "64:64:0",
        ["local int tile[64];", "tile[t] = 1;", "barrier(CLK_LOCAL_MEM_FENCE);", "a[i] = tile[t - 1]; //"],
        r"reads 4 bytes at byte -4 of the local variable tile, which has 256",
        63,
    ),
    (
        "private_array",
        "9:1:0",
        ["int own[8];", "for (int j = 0; j < 8; j++) own[j] = b[j];", "a[i] = own[b[i]]; //"],
        r"reads 4 bytes at byte 32 of a private variable, which has 32",
        28,
    ),
    ("constant_table", "4:1:0", ["a[i] = table[b[i]]; //"], r"reads .* 12 of the variable table, which has 12", 6),
    ("in_a_helper", "2:1:0", ["put(a, 999 + i);"], r"writes .* 4000 of a ", 1),
    ("prints", "1:1:1000", ['printf("printed %d\\n", b[n]); //'], r"reads .* 4000 of b ", 0),
]
PRELUDE = ["constant int table[] = {1, 2, 3};", "void put(global int *to, int at) { to[at] = ONE; }"]

# Each has a footprint that is far outside `a`, or would with a careless analysis.
CORRECT = [
    ("guarded", "4096:64:1000", ["if (i < n) a[i] = 1;"], 1000),
    ("returns", "4096:64:1000", ["if (i >= n) return;", "a[i] = 1;"], 1000),
    ("guarded_by_data", "4096:64:0", ["if (i <= b[999]) a[i] = 1;"], 1000),
    ("guarded_by_a_float", "4096:64:0", ["if (sqrt((float)i) < 30.01f) a[i] = 1;"], 901),
    ("guarded_by_a_square", "4096:64:0", ["if (i * i < 10000) a[i] = 1;"], 100),
    ("guarded_by_either", "4096:64:0", ["if (i < 3 || i == 9) a[i] = 1;"], 4),
    ("guarded_by_a_sum", "4096:64:0", ["int g = get_group_id(0);", "if (g + t < 4) a[64 * g + t] = 1;"], 10),
    ("guarded_by_a_bit", "8:8:0", ["if (!(i & 4)) a[i * 300] = 1;"], 4),
    ("skips_one", "3:1:0", ["if (i != 2) a[i * 900] = 1;"], 2),
    ("wraps", "4096:64:1000", ["a[i % n] = 1;"], 1000),
    ("clamps", "4096:64:1000", ["a[min(i, n - 1)] = 1;"], 1000),
    ("truncates", "4096:64:0", ["a[(uchar)i] = 1;"], 256),
    ("overflows", "2:1:0", ["a[i * 65536u * 65536u + i] = 1;"], 2),
    ("breaks", "1:1:100000", ["for (int j = 0; j < n; j++) { if (b[j] == 9) break; a[j] = 1; }"], 9),
    ("never_loops", "1:1:0", ["for (int j = 0; j < n; j++) a[99999] = 1;"], 0),
    ("switches", "4096:64:0", ["switch (i) { case 1: case 5: a[i] = 1; }"], 2),
    ("goes_out_and_back", "8:1:99999", ["global int *p = a + n;", "p[i - n] = 1;"], 8),
]


def source():
    kernels = [line for name, _, lines, *_ in FAULTS + CORRECT for line in (HEAD.format(name), *lines, "}")]
    return "\n".join(PRELUDE + kernels) + "\n"


def line_of(name):
    """The number and the text of the one with the kernel's fault."""
    lines = source().splitlines()
    start = lines.index(HEAD.format(name))
    number = next((n for n in range(start, lines.index("}", start)) if lines[n].endswith("//")), 1)
    return number + 1, lines[number]
