/* Launches kernels that read and write images, with seeded random sizes, formats, samplers and coordinates,
 * and prints a hash of each result. A member that lacked a pixel, or lost one, shows in a comparison of two
 * runs. */
#include <stdio.h>

#include "tests/api/fixture.h"

enum { ROUNDS = 40, MOST_BYTES = 16 * 160 * 100 };

static const char macros[] = "#define K(name, from, to) kernel void name(read_only from##_t in, to##_t out, "
                             "sampler_t s, float4 scale, "
                             "float4 shift, int4 step)\n"
                             "#define P (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)\n"
                             "#define F (convert_float4(P) * scale + shift)\n"
                             "#define flat_t write_only image2d_t\n"
                             "#define both_t read_write image2d_t\n"
                             "#define volume_t write_only image3d_t\n"
                             "#define layers_t write_only image2d_array_t\n"
                             "#define lines_t write_only image1d_array_t\n"
                             "#define line_t write_only image1d_t\n";

/* clang-format off */
static const char source[] = SOURCE(
    K(shifted, image2d, flat) { write_imagef(out, (P).xy, read_imagef(in, s, (P + step).xy)); }
    K(scaled, image2d, flat) { write_imagef(out, (P).xy, read_imagef(in, s, F.xy)); }
    K(turned, image2d, flat) {
        float2 at = (convert_float2((P).yx) + 0.5f) / convert_float2(get_image_dim(out).yx);
        write_imagef(out, (P).xy, read_imagef(in, s, clamp(shift.xy - at, -0.3f, 0.9f)));
    }
    K(blurred, image2d, flat) {
        const sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        int2 p = (P).xy;
        if (p.x >= get_image_width(out) - step.x || p.y >= get_image_height(out))
            return;
        float4 sum = 0;
        for (int y = -2; y <= step.y; y++)
            for (int x = -1; x <= 1; x++)
                sum += read_imagef(in, edge, convert_float2(p + (int2)(x, y))) / 32;
        write_imagef(out, p, sum);
    }
    K(sparse, image2d, flat) { write_imagef(out, 2 * (P).xy + step.xy, read_imagef(in, (P).xy)); }
    K(flipped, image2d, flat) { write_imagef(out, get_image_dim(out) - (P + step).yx, read_imagef(in, (P).xy)); }
    K(diagonal, image2d, flat) { write_imagef(out, (P).xx, read_imagef(in, (P).xx)); }
    K(chosen, image2d, flat) {
        float4 colour = read_imagef(in, (P).xy);
        if (colour.x > 0.5f)
            write_imagef(out, (P).xy, read_imagef(in, s, colour.xy * scale.xy * 50));
    }
    K(scattered, image2d, flat) {
        int2 p = (P).xy;
        write_imagef(out, (int2)(p.x ^ 5, p.y ^ 21), read_imagef(in, p));
    }
    K(in_place, image2d, both) { write_imagef(out, (P).xy, read_imagef(out, (P).xy) * read_imagef(in, s, F.xy)); }
    K(volume, image3d, volume) { write_imagef(out, P, read_imagef(in, s, F)); }
    K(layers, image2d_array, layers) { write_imagef(out, P + step, read_imagef(in, s, F)); }
    K(lines, image1d_array, lines) { write_imagef(out, (P).xy, read_imagef(in, s, F.xy)); }
    K(line, image1d, line) { write_imagef(out, (P).x, read_imagef(in, s, F.x)); });
/* clang-format on */

static uint64_t seed = 1;

static size_t between(size_t least, size_t most) {
    return least + random_below(&seed, most - least + 1);
}

struct image {
    cl_mem memory;
    size_t region[3], size;
};

static struct image random_image(cl_mem_object_type type) {
    static const cl_image_format formats[] = {
        {CL_RGBA, CL_UNORM_INT16}, {CL_RGBA, CL_UNORM_INT8}, {CL_R, CL_UNORM_INT8}, {CL_RGBA, CL_FLOAT}};
    static float content[MOST_BYTES / sizeof(float)];
    bool is_deep = type == CL_MEM_OBJECT_IMAGE3D || type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
    struct image image = {.region = {between(40, is_deep ? 80 : 160),
                                     type == CL_MEM_OBJECT_IMAGE1D ? 1 : between(9, is_deep ? 14 : 100),
                                     is_deep ? between(9, 14) : 1}};
    cl_image_desc description = {type, image.region[0], image.region[1], image.region[2],
                                 .image_array_size = image.region[is_deep ? 2 : 1]};
    for (size_t i = 0; i < YOKE_COUNT(content); i++)
        content[i] = (float)between(1, 1 << 24) / (1 << 24);
    image.memory =
        CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &formats[between(0, 3)], &description, content);
    image.size = image.region[0] * image.region[1] * image.region[2] *
                 ASK(size_t, clGetImageInfo, image.memory, CL_IMAGE_ELEMENT_SIZE);
    return image;
}

/* Consumes the image. */
static uint64_t hash_of(struct image image) {
    static unsigned char bytes[MOST_BYTES];
    OK(clEnqueueReadImage(queue, image.memory, CL_TRUE, (size_t[3]){0}, image.region, 0, 0, bytes,
                          NO_EVENTS));
    OK(clReleaseMemObject(image.memory));
    uint64_t hash = 0;
    for (size_t i = 0; i < image.size; i++)
        hash = hash * 1000003 + bytes[i];
    return hash;
}

static uint64_t run_once(cl_kernel kernel, cl_mem_object_type type) {
    struct image in = random_image(type);
    struct image out = random_image(type);
    cl_addressing_mode addressing = (cl_addressing_mode)between(CL_ADDRESS_NONE, CL_ADDRESS_MIRRORED_REPEAT);
    bool is_normalised = addressing >= CL_ADDRESS_REPEAT || between(0, 1);
    cl_sampler sampler = CREATE(clCreateSampler, context, is_normalised, addressing,
                                (cl_filter_mode)between(CL_FILTER_NEAREST, CL_FILTER_LINEAR));
    float scale[4] = {0};
    float shift[4] = {0};
    cl_int step[4] = {0};
    size_t global[3];
    size_t local[3];
    for (int d = 0; d < 3; d++) {
        /* Quarters put many coordinates on the very edges and centres of pixels. */
        bool is_layer = type == (d == 1   ? CL_MEM_OBJECT_IMAGE1D_ARRAY
                                 : d == 2 ? CL_MEM_OBJECT_IMAGE2D_ARRAY
                                          : 0);
        float unit = is_normalised && !is_layer ? 0.25F / (float)in.region[d] : 0.25F;
        scale[d] = ((float)between(0, 12) - 4) * unit;
        shift[d] = ((float)between(0, 24) - 12 + (float)(between(0, 1) * 4 * in.region[d])) * unit;
        step[d] = (cl_int)between(0, 6) - 3;
        local[d] = out.region[d] == 1 ? 1 : (size_t)1 << between(0, d ? 1 : 3);
        global[d] = yoke_round_up(out.region[d], local[d]);
    }
    SET_ARGS(kernel, ARG(in.memory), ARG(out.memory), ARG(sampler), ARG(scale), ARG(shift), ARG(step));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, global, local, NO_EVENTS));
    OK(clReleaseSampler(sampler));
    OK(clReleaseMemObject(in.memory));
    return hash_of(out);
}

int main(void) {
    static const struct {
        const char *name;
        cl_mem_object_type type;
    } cases[] = {{"shifted", CL_MEM_OBJECT_IMAGE2D},     {"scaled", CL_MEM_OBJECT_IMAGE2D},
                 {"turned", CL_MEM_OBJECT_IMAGE2D},      {"blurred", CL_MEM_OBJECT_IMAGE2D},
                 {"sparse", CL_MEM_OBJECT_IMAGE2D},      {"flipped", CL_MEM_OBJECT_IMAGE2D},
                 {"diagonal", CL_MEM_OBJECT_IMAGE2D},    {"chosen", CL_MEM_OBJECT_IMAGE2D},
                 {"scattered", CL_MEM_OBJECT_IMAGE2D},   {"in_place", CL_MEM_OBJECT_IMAGE2D},
                 {"volume", CL_MEM_OBJECT_IMAGE3D},      {"layers", CL_MEM_OBJECT_IMAGE2D_ARRAY},
                 {"lines", CL_MEM_OBJECT_IMAGE1D_ARRAY}, {"line", CL_MEM_OBJECT_IMAGE1D}};
    open_device();
    cl_program program =
        CREATE(clCreateProgramWithSource, context, 2, (const char *[]){macros, source}, NULL);
    if (clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL) != CL_SUCCESS)
        fail_msg("%s", build_log(program));
    for (size_t i = 0; i < YOKE_COUNT(cases); i++) {
        cl_kernel kernel = CREATE(clCreateKernel, program, cases[i].name);
        for (int round = 0; round < ROUNDS; round++)
            printf("%s %d %llx\n", cases[i].name, round, (unsigned long long)run_once(kernel, cases[i].type));
        OK(clReleaseKernel(kernel));
    }
    OK(clReleaseProgram(program));
    return 0;
}
