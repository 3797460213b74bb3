/* What all memory objects have in common. */
#include "api/svm.h"
#include "scheduler/execute/paging.h"

static bool at_most_one(cl_mem_flags flags) {
    return !(flags & (flags - 1));
}

cl_int yoke_check_flags(cl_mem_flags flags) {
    bool is_valid = !(flags & ~(cl_mem_flags)(YOKE_DEVICE_ACCESS | YOKE_HOST_ACCESS | YOKE_HOST_STORAGE)) &&
                    at_most_one(flags & YOKE_DEVICE_ACCESS) && at_most_one(flags & YOKE_HOST_ACCESS) &&
                    (!(flags & CL_MEM_USE_HOST_PTR) || at_most_one(flags & YOKE_HOST_STORAGE));
    return is_valid ? CL_SUCCESS : CL_INVALID_VALUE;
}

cl_int yoke_check_request(cl_context context, const cl_mem_properties *properties, cl_mem_flags flags,
                          void *host_pointer, struct yoke_memory_request *out_request) {
    *out_request = (struct yoke_memory_request){yoke_context_from_handle(context), flags, host_pointer,
                                                yoke_property_list(properties)};
    if (!out_request->context)
        return CL_INVALID_CONTEXT;
    if (flags & CL_MEM_COPY_HOST_PTR)
        yoke_paging_touch(host_pointer);
    return properties && properties[0] ? CL_INVALID_PROPERTY : yoke_check_flags(flags);
}

cl_int yoke_check_host_pointer(cl_mem_flags flags, const void *host_pointer) {
    return !(flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR)) == !host_pointer ? CL_SUCCESS
                                                                                    : CL_INVALID_HOST_PTR;
}

cl_int yoke_inherit_flags(const struct yoke_memory *parent, cl_mem_flags *flags) {
    cl_mem_flags device = *flags & YOKE_DEVICE_ACCESS;
    cl_mem_flags host = *flags & YOKE_HOST_ACCESS;
    bool widens_device = device && parent->flags & (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY) & ~device;
    bool widens_host = host && host != CL_MEM_HOST_NO_ACCESS && parent->flags & YOKE_HOST_ACCESS & ~host;
    if (yoke_check_flags(*flags) != CL_SUCCESS || *flags & YOKE_HOST_STORAGE || widens_device || widens_host)
        return CL_INVALID_VALUE;
    *flags |= parent->flags &
              (YOKE_HOST_STORAGE | (device ? 0 : YOKE_DEVICE_ACCESS) | (host ? 0 : YOKE_HOST_ACCESS));
    return CL_SUCCESS;
}

cl_int yoke_check_host_access(const struct yoke_memory *memory, bool reads, bool writes) {
    cl_mem_flags forbidding = (reads ? CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS : 0) |
                              (writes ? CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS : 0);
    return memory->flags & forbidding ? CL_INVALID_OPERATION : CL_SUCCESS;
}

YOKE_COUNTED(MemObject, cl_mem, YOKE_MEMORY, CL_INVALID_MEM_OBJECT)

cl_int clSetMemObjectDestructorCallback(cl_mem handle, void(CL_CALLBACK *notify)(cl_mem, void *),
                                        void *user_data) {
    struct yoke_memory *memory = yoke_memory_from_handle(handle);
    if (!memory)
        return CL_INVALID_MEM_OBJECT;
    return notify ? yoke_farewell_add(&memory->farewells,
                                      (struct yoke_farewell){.memory = notify, .user_data = user_data})
                  : CL_INVALID_VALUE;
}

/* One for each device of its context, and all the same. */
static cl_int answer_addresses(struct yoke_info query, const struct yoke_memory *memory) {
    if (!memory->has_device_address)
        return CL_INVALID_OPERATION;
    struct yoke_bytes answer = {0};
    for (unsigned i = 0; i < memory->context->device_count; i++)
        yoke_put_number(&answer, yoke_store_address_in_place(memory->binding.store) + memory->binding.offset);
    return yoke_answer_built(query, &answer);
}

cl_int clGetMemObjectInfo(cl_mem handle, cl_mem_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_memory *memory = yoke_memory_from_handle(handle);
    if (!memory)
        return CL_INVALID_MEM_OBJECT;
    switch (name) {
    case CL_MEM_TYPE: return yoke_answer_uint(query, memory->type);
    case CL_MEM_FLAGS: return yoke_answer_ulong(query, memory->flags);
    case CL_MEM_SIZE: return yoke_answer_ulong(query, memory->binding.size);
    case CL_MEM_HOST_PTR: return yoke_answer_pointer(query, memory->host_pointer);
    case CL_MEM_MAP_COUNT: return yoke_answer_uint(query, memory->map_count);
    case CL_MEM_REFERENCE_COUNT: return yoke_answer_uint(query, memory->object.references);
    case CL_MEM_CONTEXT: return yoke_answer_pointer(query, memory->context);
    case CL_MEM_ASSOCIATED_MEMOBJECT: return yoke_answer_pointer(query, yoke_memory_origin(memory));
    case CL_MEM_OFFSET:
        return yoke_answer_ulong(
            query, yoke_memory_origin(memory) ? memory->binding.offset - memory->parent->binding.offset : 0);
    case CL_MEM_USES_SVM_POINTER: return yoke_answer_uint(query, memory->is_shared);
    case YOKE_MEM_DEVICE_ADDRESS: return answer_addresses(query, memory);
    case CL_MEM_PROPERTIES: return yoke_answer(query, memory->property_list.data, memory->property_list.size);
    default: return CL_INVALID_VALUE;
    }
}
