/* Telling where a generic pointer points. */

#define TO_SPACE(space, number)                                                                              \
    space void *__to_##space(void *pointer) {                                                                \
        return __yoke_space_of(pointer) == number ? (space void *)pointer : 0;                               \
    }

TO_SPACE(global, YOKE_SPACE_GLOBAL)
TO_SPACE(local, YOKE_SPACE_LOCAL)
TO_SPACE(private, YOKE_SPACE_PRIVATE)

BUILTIN cl_mem_fence_flags get_fence(const void *pointer) {
    return __yoke_space_of(pointer) == YOKE_SPACE_LOCAL ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE;
}

BUILTIN cl_mem_fence_flags get_fence(void *pointer) {
    return get_fence((const void *)pointer);
}
