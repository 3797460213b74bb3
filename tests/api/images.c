#include <math.h>

#include "tests/api/fixture.h"

static const size_t zero[3] = {0};
static const cl_image_format one_float = {CL_R, CL_FLOAT};

static cl_mem image_of(cl_image_format format, cl_image_desc description, cl_mem_flags flags, void *pixels) {
    return CREATE(clCreateImage, context, flags, &format, &description, pixels);
}

TEST(bad_images_are_refused) {
    cl_image_desc flat = {CL_MEM_OBJECT_IMAGE2D, 4, .image_height = 4};
    ASSERT_REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0,
                   (&(cl_image_format){CL_RGB, CL_FLOAT}), &flat, NULL);
    ASSERT_REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage, context, 0,
                   (&(cl_image_format){CL_ABGR, CL_UNORM_INT8}), &flat, NULL);
    ASSERT_REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, 0, &one_float, 1 << 20, 1, 0, NULL);
    cl_mem image = image_of(one_float, flat, 0, NULL);
    float pixels[16];
    assert_int_equal(clEnqueueReadImage(queue, image, CL_TRUE, (size_t[]){1, 0, 0}, (size_t[]){4, 1, 1}, 0, 0,
                                        pixels, NO_EVENTS),
                     CL_INVALID_VALUE);
    assert_int_equal(
        clEnqueueCopyImage(queue, image, image, zero, (size_t[]){1, 1, 0}, (size_t[]){2, 2, 1}, NO_EVENTS),
        CL_MEM_COPY_OVERLAP);
    assert_int_equal(clEnqueueReadBuffer(queue, image, CL_TRUE, 0, 4, pixels, NO_EVENTS),
                     CL_INVALID_MEM_OBJECT);
    OK(clReleaseMemObject(image));
    flat.image_row_pitch = 16;
    ASSERT_REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, 0, &one_float, &flat, NULL);
}

/* What reading gives back of a colour that was stored in this order. */
static float component_read(cl_channel_order order, const float colour[4], int component) {
    static const char *const kept[] = {"r001", "000a", "rg01", "r00a", "rgb1",
                                       "rgba", "rgba", "rgba", "rrrr", "rrr1"};
    char source = kept[order - CL_R][component];
    return source <= '1' ? (float)(source - '0') : colour[strchr("rgba", source) - "rgba"];
}

/* The host fills one pixel and a kernel writes the next: they are the same bytes, and read back as the
 * colour. */
TEST(every_format_is_filled_written_and_read_alike) {
    static const char source[] =
        SOURCE(kernel void k(read_write image1d_t image, global float4 * out, uint4 colour, int kind) {
            if (kind == 0)
                write_imagef(image, 1, as_float4(colour));
            else if (kind == 1)
                write_imagei(image, 1, as_int4(colour));
            else
                write_imageui(image, 1, colour);
            *out = kind == 0   ? read_imagef(image, 0)
                   : kind == 1 ? convert_float4(read_imagei(image, 0))
                               : convert_float4(read_imageui(image, 0));
        });
    static const union {
        float real[4];
        cl_int whole[4];
    } colours[] = {
        {.real = {0.25F, 1, 0.7F, 0.5F}}, {.whole = {-5, 100, 7, -128}}, {.whole = {5, 200, 7, 255}}};
    cl_kernel kernel = build_kernel(source, "-cl-std=CL3.0");
    cl_image_format formats[128];
    cl_uint count = 0;
    OK(clGetSupportedImageFormats(context, CL_MEM_KERNEL_READ_AND_WRITE, CL_MEM_OBJECT_IMAGE1D,
                                  YOKE_COUNT(formats), formats, &count));
    assert_int_equal(count, 83);
    for (cl_uint i = 0; i < count; i++) {
        cl_channel_type type = formats[i].image_channel_data_type;
        int kind = type < CL_SIGNED_INT8 || type > CL_UNSIGNED_INT32 ? 0 : 1 + (type >= CL_UNSIGNED_INT8);
        cl_mem image =
            image_of(formats[i], (cl_image_desc){CL_MEM_OBJECT_IMAGE1D, .image_width = 2}, 0, NULL);
        cl_mem out = buffer_of(16, NULL);
        OK(clEnqueueFillImage(queue, image, &colours[kind], zero, (size_t[]){1, 1, 1}, NO_EVENTS));
        SET_ARGS(kernel, ARG(image), ARG(out), ARG(colours[kind]), ARG(kind));
        launch(kernel, 1, 1);
        char pixels[32];
        float read[4];
        float colour[4];
        OK(clEnqueueReadImage(queue, image, CL_FALSE, zero, (size_t[]){2, 1, 1}, 0, 0, pixels, NO_EVENTS));
        take_content(out, sizeof read, read);
        size_t size = ASK(size_t, clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE);
        assert_memory_equal(pixels, pixels + size, size);
        for (int c = 0; c < 4; c++)
            colour[c] = kind ? (float)colours[kind].whole[c] : colours[kind].real[c];
        for (int c = 0; c < 4; c++)
            assert_true(fabsf(read[c] - component_read(formats[i].image_channel_order, colour, c)) < 0.02F);
        OK(clReleaseMemObject(image));
    }
    OK(clReleaseKernel(kernel));
}

/* A GPU has copies of the loop for some formats. The last work-item reads in it what the others read singly.
 */
static void compare_loop(const char *options, cl_channel_type first, cl_channel_type last) {
    enum { SIDE = 32, READS = SIDE + 4 };
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(image2d_t image, global T * out, int count) {
                                        const sampler_t border = CLK_ADDRESS_CLAMP;
                                        int id = get_global_id(0);
                                        if (id < count)
                                            out[id].PART = READ(image, border, (int2)(id - 2, id % 3)).PART;
                                        for (int i = 0; id == count && i < count; i++)
                                            out[count + i].PART =
                                                READ(image, border, (int2)(i - 2, i % 3)).PART;
                                    }),
                                    options);
    cl_image_format formats[128];
    cl_uint count = 0;
    OK(clGetSupportedImageFormats(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, YOKE_COUNT(formats),
                                  formats, &count));
    uint8_t pixels[2 * SIDE * 16];
    uint64_t seed = 1;
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)(random_below(&seed, 256) & ~4U); /* No NaNs of half. */
    for (const cl_image_format *format = formats; format < formats + count; format++) {
        cl_channel_type type = format->image_channel_data_type;
        bool is_integer = type >= CL_SIGNED_INT8 && type <= CL_UNSIGNED_INT32;
        if (format->image_channel_order == CL_DEPTH || (first ? type < first || type > last : is_integer))
            continue;
        cl_mem image = image_of(*format, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, SIDE, .image_height = 2},
                                CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, pixels);
        cl_uint4 colours[2][READS] = {0};
        cl_mem out = buffer_of(sizeof colours, colours);
        SET_ARGS(kernel, ARG(image), ARG(out), ARG((cl_int){READS}));
        launch(kernel, READS + 1, READS + 1);
        take_content(out, sizeof colours, colours);
        assert_memory_equal(colours[0], colours[1], sizeof colours[0]);
        OK(clReleaseMemObject(image));
    }
    OK(clReleaseKernel(kernel));
}

TEST(a_loop_reads_every_format_as_single_reads_do) {
    compare_loop("-DT=float4 -DREAD=read_imagef -DPART=x", 0, 0);
    compare_loop("-DT=float4 -DREAD=read_imagef -DPART=xy", 0, 0);
    compare_loop("-DT=float4 -DREAD=read_imagef -DPART=xyzw", 0, 0);
    compare_loop("-DT=int4 -DREAD=read_imagei -DPART=xy", CL_SIGNED_INT8, CL_SIGNED_INT32);
    compare_loop("-DT=uint4 -DREAD=read_imageui -DPART=xyzw", CL_UNSIGNED_INT8, CL_UNSIGNED_INT32);
}

TEST(samplers_address_and_filter) {
    float pixels[2][4] = {{1, 2, 4, 8}, {16, 32, 64, 128}};
    static const struct {
        cl_addressing_mode addressing;
        cl_filter_mode filter;
        cl_float2 at; /* Normalised. */
        float expected;
    } cases[] = {{CL_ADDRESS_NONE, CL_FILTER_NEAREST, {{0.6F, 0.75F}}, 64},
                 {CL_ADDRESS_CLAMP, CL_FILTER_NEAREST, {{-0.1F, 0.25F}}, 0},
                 {CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST, {{9, -9}}, 8},
                 {CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, {{-0.125F, 2.25F}}, 8},
                 {CL_ADDRESS_MIRRORED_REPEAT, CL_FILTER_NEAREST, {{-0.375F, 1.25F}}, 32},
                 {CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR, {{0.25F, 0.5F}}, 12.75F},
                 {CL_ADDRESS_CLAMP, CL_FILTER_LINEAR, {{1, 0.25F}}, 4},
                 {CL_ADDRESS_REPEAT, CL_FILTER_LINEAR, {{0, 0.25F}}, 4.5F}};
    cl_mem image = image_of(one_float, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 4, .image_height = 2},
                            CL_MEM_COPY_HOST_PTR, pixels);
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(global float *out, image2d_t image, sampler_t sampler, float2 at) {
                         *out = read_imagef(image, sampler, at).x;
                     }),
                     NULL);
    for (size_t i = 0; i < YOKE_COUNT(cases); i++) {
        cl_sampler sampler = CREATE(clCreateSampler, context, CL_TRUE, cases[i].addressing, cases[i].filter);
        float read = -1;
        cl_mem out = buffer_of(sizeof read, NULL);
        SET_ARGS(kernel, ARG(out), ARG(image), ARG(sampler), ARG(cases[i].at));
        OK(clReleaseSampler(sampler));
        launch(kernel, 1, 1);
        take_content(out, sizeof read, &read);
        assert_float_equal(read, cases[i].expected, 1e-4);
    }
    OK(clReleaseKernel(kernel));
    OK(clReleaseMemObject(image));
}

TEST(a_volume_with_host_pitches_is_written_filled_copied_and_mapped) {
    static float host[3][6][8]; /* It holds 5 x 4 x 3. */
    cl_mem volume =
        image_of(one_float,
                 (cl_image_desc){CL_MEM_OBJECT_IMAGE3D, 5, 4, 3, .image_row_pitch = sizeof host[0][0],
                                 .image_slice_pitch = sizeof host[0]},
                 CL_MEM_USE_HOST_PTR, host);
    cl_kernel kernel = build_kernel(
        "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable\n" SOURCE(kernel void k(
            write_only image3d_t image) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            write_imagef(image, at, (float4)(at.x + 10 * at.y + 100 * at.z + 1000 * get_image_depth(image)));
        }),
        NULL);
    SET_ARGS(kernel, ARG(volume));
    const size_t size[] = {5, 4, 3};
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, size, NULL, NO_EVENTS));
    OK(clEnqueueFillImage(queue, volume, (float[4]){-1}, (size_t[]){1, 1, 1}, (size_t[]){2, 3, 2},
                          NO_EVENTS));

    /* Its first slice goes by way of a 1D array and a buffer into an image over that buffer. */
    cl_mem layers =
        image_of(one_float, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_ARRAY, 5, .image_array_size = 4}, 0, NULL);
    cl_mem buffer = buffer_of(sizeof(float[20]), NULL);
    cl_mem view =
        image_of(one_float, (cl_image_desc){CL_MEM_OBJECT_IMAGE1D_BUFFER, 20, .buffer = buffer}, 0, NULL);
    float slice[20];
    OK(clEnqueueCopyImage(queue, volume, layers, zero, zero, (size_t[]){5, 4, 1}, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, layers, buffer, zero, (size_t[]){5, 4, 1}, 0, NO_EVENTS));
    OK(clEnqueueReadImage(queue, view, CL_FALSE, zero, (size_t[]){20, 1, 1}, 0, 0, slice, NO_EVENTS));

    size_t pitches[2];
    assert_ptr_equal(CREATE(clEnqueueMapImage, queue, volume, CL_TRUE, CL_MAP_READ, zero, size, &pitches[0],
                            &pitches[1], NO_EVENTS),
                     host);
    assert_true(pitches[0] == sizeof host[0][0] && pitches[1] == sizeof host[0]);
    for (int i = 0; i < 60; i++) {
        int x = i % 5;
        int y = i / 5 % 4;
        int z = i / 20;
        assert_int_equal((int)host[z][y][x], z && y && (x == 1 || x == 2) ? -1 : 3000 + 100 * z + 10 * y + x);
        assert_int_equal((int)slice[i % 20], 3000 + 10 * y + x);
    }
    OK(clEnqueueUnmapMemObject(queue, volume, host, NO_EVENTS));
    cl_mem all[] = {volume, layers, buffer, view};
    for (size_t i = 0; i < YOKE_COUNT(all); i++)
        OK(clReleaseMemObject(all[i]));
    OK(clReleaseKernel(kernel));
}

TEST(arguments_take_only_their_own_type_of_image_and_their_contexts_samplers) {
    cl_kernel kernel =
        build_kernel(SOURCE(typedef image3d_t volume;
                            kernel void k(image1d_t a, image1d_array_t b, write_only image2d_t c,
                                          image2d_array_t d, volume e, image1d_buffer_t f, sampler_t s){}),
                     NULL);
    const cl_mem_object_type types[] = {CL_MEM_OBJECT_IMAGE1D, CL_MEM_OBJECT_IMAGE1D_ARRAY,
                                        CL_MEM_OBJECT_IMAGE2D, CL_MEM_OBJECT_IMAGE2D_ARRAY,
                                        CL_MEM_OBJECT_IMAGE3D};
    for (size_t type = 0; type < YOKE_COUNT(types); type++) {
        cl_mem image =
            image_of(one_float, (cl_image_desc){types[type], 4, 4, 4, .image_array_size = 4}, 0, NULL);
        for (cl_uint i = 0; i < 6; i++)
            assert_int_equal(clSetKernelArg(kernel, i, sizeof(cl_mem), (void *)&image),
                             i == type ? CL_SUCCESS : CL_INVALID_MEM_OBJECT);
        OK(clReleaseMemObject(image));
    }
    cl_context other = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
    cl_sampler sampler = CREATE(clCreateSamplerWithProperties, other, NULL);
    assert_int_equal(clSetKernelArg(kernel, 6, sizeof(cl_sampler), (void *)&sampler), CL_INVALID_SAMPLER);
    OK(clReleaseSampler(sampler));
    OK(clReleaseContext(other));
    OK(clReleaseKernel(kernel));
}

/* One read is the same for a whole vector, some are under masks, and idle lanes must write nothing. */
TEST(pixels_are_read_and_written_by_some_work_items) {
    enum { WIDTH = 90 };
    float pixels[WIDTH];
    for (int i = 0; i < WIDTH; i++)
        pixels[i] = (float)i;
    cl_image_desc row = {CL_MEM_OBJECT_IMAGE1D, .image_width = WIDTH};
    cl_mem image = image_of(one_float, row, CL_MEM_COPY_HOST_PTR, pixels);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(read_write image1d_t image) {
                                        int x = get_global_id(0) + 1;
                                        if (x % 3 == 0)
                                            return;
                                        write_imagef(image, x, read_imagef(image, x) + read_imagef(image, 3));
                                        if (x & 4)
                                            write_imagef(image, x, read_imagef(image, x) * 2);
                                    }),
                                    "-cl-std=CL3.0");
    SET_ARGS(kernel, ARG(image));
    launch(kernel, 75, 25);
    OK(clEnqueueReadImage(queue, image, CL_TRUE, zero, (size_t[]){WIDTH, 1, 1}, 0, 0, pixels, NO_EVENTS));
    for (int x = 0; x < WIDTH; x++)
        assert_int_equal(pixels[x], x % 3 == 0 || x > 75 ? x : (x + 3) * (x & 4 ? 2 : 1));
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(kernel));
}

static cl_mem flat_image(cl_channel_order order, cl_channel_type type, size_t width, size_t height,
                         size_t pitch, cl_mem over) {
    return image_of(
        (cl_image_format){order, type},
        (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, width, height, .image_row_pitch = pitch, .mem_object = over},
        0, NULL);
}

TEST(a_flat_image_is_a_view_of_a_buffer) {
    enum { WIDTH = 100, PITCH = 173, HEIGHT = 64 };
    static float rows[HEIGHT][PITCH];
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < PITCH; x++)
            rows[y][x] = (float)(1000 * y + x);
    cl_mem buffer = buffer_of(sizeof rows, rows);
    cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, WIDTH, HEIGHT + 1, .image_row_pitch = sizeof *rows,
                                 .buffer = buffer};
    ASSERT_REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &one_float, &description, NULL);
    description.image_row_pitch = 4 * WIDTH + 2;
    ASSERT_REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0, &one_float, &description,
                   NULL);
    cl_mem image = flat_image(CL_R, CL_FLOAT, WIDTH, HEIGHT, sizeof *rows, buffer);
    assert_ptr_equal(ASK(cl_mem, clGetImageInfo, image, CL_IMAGE_BUFFER), buffer);
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(read_write image2d_t image) {
                                        int2 at = (int2)(get_global_id(0), get_global_id(1));
                                        write_imagef(image, at, -read_imagef(image, at));
                                    }),
                                    "-cl-std=CL3.0");
    SET_ARGS(kernel, ARG(image));
    OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){WIDTH, HEIGHT}, (size_t[]){10, 2},
                              NO_EVENTS));
    take_content(buffer, sizeof rows, rows);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < PITCH; x++)
            assert_int_equal((int)rows[y][x], (x < WIDTH ? -1 : 1) * (1000 * y + x));
    OK(clReleaseMemObject(image));
    OK(clReleaseKernel(kernel));
}

TEST(depth_images_hold_one_number) {
    cl_kernel kernel =
        build_kernel(SOURCE(kernel void k(image2d_depth_t in, write_only image2d_array_depth_t out) {
                         const sampler_t sampler = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
                         write_imagef(out, (int4)(0, 0, 1, 0), read_imagef(in, sampler, (float2)(1, 0.5f)));
                         write_imagef(out, (int4)0, read_imagef(in, (int2)(get_image_width(in) - 1, 0)));
                     }),
                     NULL);
    cl_mem plain = flat_image(CL_R, CL_FLOAT, 2, 1, 0, NULL);
    cl_mem in = flat_image(CL_DEPTH, CL_FLOAT, 2, 1, 0, plain);
    const cl_image_format shorts = {CL_DEPTH, CL_UNORM_INT16};
    cl_mem out =
        image_of(shorts, (cl_image_desc){CL_MEM_OBJECT_IMAGE2D_ARRAY, 1, 1, .image_array_size = 2}, 0, NULL);
    ASSERT_REFUSED(CL_IMAGE_FORMAT_NOT_SUPPORTED, clCreateImage3D, context, 0, &shorts, 2, 2, 2, 0, 0, NULL);
    assert_int_equal(clSetKernelArg(kernel, 0, sizeof(cl_mem), (void *)&plain), CL_INVALID_MEM_OBJECT);
    OK(clEnqueueFillImage(queue, in, &(float){0.4F}, (size_t[]){1, 0, 0}, (size_t[]){1, 1, 1}, NO_EVENTS));
    SET_ARGS(kernel, ARG(in), ARG(out));
    launch(kernel, 1, 1);
    cl_ushort depths[2];
    OK(clEnqueueReadImage(queue, out, CL_TRUE, zero, (size_t[]){1, 1, 2}, 0, 0, depths, NO_EVENTS));
    assert_int_equal(depths[0], 65535 * 2 / 5);
    assert_int_equal(depths[1], 65535 / 5);
    cl_mem all[] = {plain, in, out};
    for (size_t i = 0; i < YOKE_COUNT(all); i++)
        OK(clReleaseMemObject(all[i]));
    OK(clReleaseKernel(kernel));
}

static float linear_of(int code) {
    double c = code / 255.0;
    return (float)(c <= 0.04045 ? c / 12.92 : pow((c + 0.055) / 1.055, 2.4));
}

TEST(srgb_is_encoded_by_fills_and_decoded_by_reads) {
    cl_kernel kernel = build_kernel(SOURCE(kernel void k(image2d_t in, write_only image2d_t out) {
                                        int2 at = (int2)(get_global_id(0), 0);
                                        write_imagef(out, at, read_imagef(in, at));
                                    }),
                                    NULL);
    cl_mem plain = flat_image(CL_BGRA, CL_UNORM_INT8, 256, 1, 0, NULL);
    cl_mem in = flat_image(CL_sBGRA, CL_UNORM_INT8, 256, 1, 0, plain);
    cl_mem out = flat_image(CL_RGBA, CL_FLOAT, 256, 1, 0, NULL);
    ASSERT_REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage, context, 0,
                   (&(cl_image_format){CL_sRGBA, CL_UNORM_INT8}),
                   (&(cl_image_desc){CL_MEM_OBJECT_IMAGE2D, 256, 1, .mem_object = plain}), NULL);
    assert_int_equal(clSetKernelArg(kernel, 1, sizeof(cl_mem), (void *)&in), CL_INVALID_ARG_VALUE);
    float colours[256][4];
    for (int i = 0; i < 256; i++) {
        memcpy(colours[i], (float[]){linear_of(i), linear_of(255 - i), linear_of(i / 2), 1}, sizeof *colours);
        OK(clEnqueueFillImage(queue, in, colours[i], (size_t[]){(size_t)i, 0, 0}, (size_t[]){1, 1, 1},
                              NO_EVENTS));
    }
    SET_ARGS(kernel, ARG(in), ARG(out));
    launch(kernel, 256, 8);
    float read[256][4];
    cl_uchar codes[256][4];
    OK(clEnqueueReadImage(queue, out, CL_TRUE, zero, (size_t[]){256, 1, 1}, 0, 0, read, NO_EVENTS));
    OK(clEnqueueReadImage(queue, plain, CL_TRUE, zero, (size_t[]){256, 1, 1}, 0, 0, codes, NO_EVENTS));
    assert_memory_equal(read, colours, sizeof read);
    assert_memory_equal(codes[100], ((cl_uchar[]){50, 155, 100, 255}), 4);
    cl_mem all[] = {plain, in, out};
    for (size_t i = 0; i < YOKE_COUNT(all); i++)
        OK(clReleaseMemObject(all[i]));
    OK(clReleaseKernel(kernel));
}

/* A GPU reads these through its texture units, but for the narrow one. */
TEST(normalised_bytes_are_exact_quotients) {
    enum { ROWS = 8, READS = 4, MOST = 64 * ROWS };
    cl_kernel kernel = build_kernel(
        SOURCE(kernel void k(image2d_t in, global float4 * out) {
            const sampler_t border = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;
            const sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            out += 4 * (at.y * get_global_size(0) + at.x);
            out[0] = read_imagef(in, at);
            out[1] = read_imagef(in, border, at + (int2)(-1, 1));
            out[2] = read_imagef(in, linear, convert_float2(at) + (float2)(0.5f + 0x1p-12f, 0.5f));
            out[3] =
                get_image_channel_data_type(in) == CLK_UNORM_INT8 ? convert_float4(read_imageui(in, at)) : -1;
        }),
        NULL);
    static const struct {
        cl_channel_order order;
        size_t channels, width;
    } cases[] = {{CL_RGBA, 4, 64}, {CL_RG, 2, 64}, {CL_R, 1, 64}, {CL_RGBA, 4, 60}};
    cl_uchar bytes[4 * MOST];
    for (size_t i = 0; i < sizeof bytes; i++)
        bytes[i] = (cl_uchar)(i * 37 + i / 256);
    for (size_t c = 0; c < YOKE_COUNT(cases); c++) {
        size_t width = cases[c].width;
        size_t channels = cases[c].channels;
        cl_mem in = image_of((cl_image_format){cases[c].order, CL_UNORM_INT8},
                             (cl_image_desc){CL_MEM_OBJECT_IMAGE2D, width, .image_height = ROWS},
                             CL_MEM_COPY_HOST_PTR, bytes);
        static float seen[MOST][READS][4];
        cl_mem out = buffer_of(sizeof seen, NULL);
        SET_ARGS(kernel, ARG(in), ARG(out));
        OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, (size_t[]){width, ROWS}, (size_t[]){4, 2},
                                  NO_EVENTS));
        take_content(out, sizeof seen, seen);
        for (size_t i = 0; i < width * ROWS * channels; i++) {
            size_t x = i / channels % width;
            bool is_beside = x > 0 && i / channels / width < ROWS - 1;
            float own = (float)bytes[i] / 255;
            float next = (float)bytes[x < width - 1 ? i + channels : i] / 255;
            const float wanted[READS] = {own, is_beside ? (float)bytes[i + (width - 1) * channels] / 255 : 0,
                                         fmaf(0x1p-12F, next, (1 - 0x1p-12F) * own), bytes[i]};
            for (int read = 0; read < READS; read++)
                assert_memory_equal(&seen[i / channels][read][i % channels], &wanted[read], sizeof(float));
        }
        OK(clReleaseMemObject(in));
    }
    OK(clReleaseKernel(kernel));
}

SUITE(images, CASE(normalised_bytes_are_exact_quotients),
      CASE(pixels_are_read_and_written_by_some_work_items), CASE(a_flat_image_is_a_view_of_a_buffer),
      CASE(depth_images_hold_one_number), CASE(srgb_is_encoded_by_fills_and_decoded_by_reads),
      CASE(bad_images_are_refused), CASE(every_format_is_filled_written_and_read_alike),
      CASE(a_loop_reads_every_format_as_single_reads_do), CASE(samplers_address_and_filter),
      CASE(a_volume_with_host_pitches_is_written_filled_copied_and_mapped),
      CASE(arguments_take_only_their_own_type_of_image_and_their_contexts_samplers))
