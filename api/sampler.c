#include "api/api.h"

static cl_sampler create(cl_context handle, struct yoke_sampler settings, struct yoke_slice property_list,
                         bool is_well_formed, cl_int *out_status) {
    struct yoke_context *context = yoke_context_from_handle(handle);
    if (!context)
        return yoke_return(NULL, CL_INVALID_CONTEXT, out_status);
    if (!is_well_formed || settings.is_normalised > CL_TRUE || settings.addressing < CL_ADDRESS_NONE ||
        settings.addressing > CL_ADDRESS_MIRRORED_REPEAT ||
        (settings.filter != CL_FILTER_NEAREST && settings.filter != CL_FILTER_LINEAR))
        return yoke_return(NULL, CL_INVALID_VALUE, out_status);
    return yoke_return_created(yoke_sampler_create(context, settings, property_list), out_status);
}

cl_sampler clCreateSampler(cl_context context, cl_bool is_normalised, cl_addressing_mode addressing,
                           cl_filter_mode filter, cl_int *out_status) {
    struct yoke_sampler settings = {
        .is_normalised = is_normalised, .addressing = addressing, .filter = filter};
    return create(context, settings, (struct yoke_slice){0}, true, out_status);
}

cl_sampler clCreateSamplerWithProperties(cl_context context, const cl_sampler_properties *properties,
                                         cl_int *out_status) {
    struct yoke_sampler settings = {
        .is_normalised = CL_TRUE, .addressing = CL_ADDRESS_CLAMP, .filter = CL_FILTER_NEAREST};
    /* By name from CL_SAMPLER_NORMALIZED_COORDS on; NULL once given. */
    cl_uint *fields[] = {&settings.is_normalised, &settings.addressing, &settings.filter};
    bool is_well_formed = true;
    for (const cl_sampler_properties *pair = properties; is_well_formed && pair && pair[0]; pair += 2) {
        uint64_t index = pair[0] - CL_SAMPLER_NORMALIZED_COORDS;
        is_well_formed = index < YOKE_COUNT(fields) && fields[index] && pair[1] <= UINT32_MAX;
        if (is_well_formed) {
            *fields[index] = (cl_uint)pair[1];
            fields[index] = NULL;
        }
    }
    return create(context, settings, yoke_property_list(properties), is_well_formed, out_status);
}

YOKE_COUNTED(Sampler, cl_sampler, YOKE_SAMPLER, CL_INVALID_SAMPLER)

cl_int clGetSamplerInfo(cl_sampler handle, cl_sampler_info name, size_t room, void *value, size_t *out_size) {
    struct yoke_info query = {room, value, out_size};
    const struct yoke_sampler *sampler = yoke_sampler_from_handle(handle);
    if (!sampler)
        return CL_INVALID_SAMPLER;
    switch (name) {
    case CL_SAMPLER_REFERENCE_COUNT: return yoke_answer_uint(query, sampler->object.references);
    case CL_SAMPLER_CONTEXT: return yoke_answer_pointer(query, sampler->context);
    case CL_SAMPLER_NORMALIZED_COORDS: return yoke_answer_uint(query, sampler->is_normalised);
    case CL_SAMPLER_ADDRESSING_MODE: return yoke_answer_uint(query, sampler->addressing);
    case CL_SAMPLER_FILTER_MODE: return yoke_answer_uint(query, sampler->filter);
    case CL_SAMPLER_PROPERTIES:
        return yoke_answer(query, sampler->property_list.data, sampler->property_list.size);
    default: return CL_INVALID_VALUE;
    }
}
