// The constant is added while the rotation is under way, and not after it.
// X86-LABEL: <k_rounds>:
// X86: vprold $0x7, {{.*}}, [[LATE:%zmm[0-9]+]]
// X86: vpaddd {{.*}}[[LATE]]
// X86-NEXT: vprold $0x9
kernel void rounds(global uint16 *a) {
    uint16 x = a[get_global_id(0)], y = a[0];
    a[get_global_id(0)] = rotate(rotate(x * x, 7) + y + 0x12345, 9);
}
