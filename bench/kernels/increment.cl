__kernel void increment(__global uint *words) {
    words[get_global_id(0)] += 1;
}
