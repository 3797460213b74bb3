/* Sharing with OpenGL. The argument is the window system: egl or glx. */
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glx.h>
#include <stdio.h>

#include "tests/api/fixture.h"

enum { NO_OPENGL = 77, COUNT = 4096 };
enum { ORIGINAL = 1, DISPLAY_KIND, DISPLAY, PLATFORM_KEY, PLATFORM };

static cl_context_properties properties[7] = {CL_GL_CONTEXT_KHR, [PLATFORM_KEY] = CL_CONTEXT_PLATFORM};
static cl_context plain_context;

static bool start_egl(EGLDisplay display) {
    EGLContext own = eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API)
                         ? eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL)
                         : NULL;
    properties[ORIGINAL] = (cl_context_properties)own;
    properties[DISPLAY_KIND] = CL_EGL_DISPLAY_KHR;
    properties[DISPLAY] = (cl_context_properties)display;
    return own && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, own);
}

static bool open_egl(void) {
    PFNEGLQUERYDEVICESEXTPROC list = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT first = NULL;
    return start_egl(eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL)) ||
           (list && list(1, &first, &(EGLint){0}) &&
            start_egl(eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, first, NULL)));
}

static bool open_glx(void) {
    Display *display = XOpenDisplay(NULL);
    GLXFBConfig *configs =
        display ? glXChooseFBConfig(display, 0, (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &(int){0})
                : NULL;
    if (!configs)
        return false;
    GLXContext own = glXCreateNewContext(display, *configs, GLX_RGBA_TYPE, NULL, True);
    GLXPbuffer surface =
        glXCreatePbuffer(display, *configs, (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    XFree((void *)configs);
    properties[ORIGINAL] = (cl_context_properties)own;
    properties[DISPLAY_KIND] = CL_GLX_DISPLAY_KHR;
    properties[DISPLAY] = (cl_context_properties)display;
    return glXMakeContextCurrent(display, surface, surface, own);
}

static GLuint bound_buffer(GLenum target, const void *content, size_t size) {
    GLuint name = 0;
    glGenBuffers(1, &name);
    glBindBuffer(target, name);
    glBufferData(target, (GLsizeiptr)size, content, GL_DYNAMIC_DRAW);
    return name;
}

static GLuint bound_texture(GLenum target) {
    GLuint name = 0;
    glGenTextures(1, &name);
    glBindTexture(target, name);
    return name;
}

static const cl_uint *ramp(void) {
    static cl_uint values[COUNT];
    for (cl_uint i = 0; i < COUNT; i++)
        values[i] = i;
    return values;
}

/* Relies on the implicit order of cl_khr_gl_event. */
static void run_on(cl_mem memory, const char *source, const size_t range[3]) {
    cl_kernel kernel = build_kernel(source, "-cl-std=CL3.0");
    SET_ARGS(kernel, ARG(memory));
    OK(clEnqueueAcquireGLObjects(queue, 1, &memory, NO_EVENTS));
    OK(clEnqueueNDRangeKernel(queue, kernel, 3, NULL, range, (size_t[]){4, 1, 1}, NO_EVENTS));
    OK(clEnqueueReleaseGLObjects(queue, 1, &memory, NO_EVENTS));
    OK(clReleaseKernel(kernel));
}

static const char tripling[] = SOURCE(kernel void k(global uint *a) { a[get_global_id(0)] *= 3; });

static void assert_tripled(const cl_uint *values) {
    assert_int_equal(glGetError(), GL_NO_ERROR);
    for (cl_uint i = 0; i < COUNT; i++)
        assert_int_equal(values[i], 3 * i);
}

static void assert_buffer_tripled(GLuint name) {
    cl_uint values[COUNT];
    glBindBuffer(GL_ARRAY_BUFFER, name);
    glGetBufferSubData(GL_ARRAY_BUFFER, 0, sizeof values, values);
    assert_tripled(values);
}

TEST(each_side_sees_what_the_other_left_in_a_buffer) {
    GLuint name = bound_buffer(GL_ARRAY_BUFFER, NULL, sizeof(cl_uint[COUNT]));
    cl_mem buffer = CREATE(clCreateFromGLBuffer, context, CL_MEM_READ_WRITE, name);
    for (int frame = 0; frame < 5; frame++) {
        glBufferSubData(GL_ARRAY_BUFFER, 0, sizeof(cl_uint[COUNT]), ramp());
        run_on(buffer, tripling, (size_t[]){COUNT, 1, 1});
        assert_buffer_tripled(name);
    }
    cl_gl_object_type type = 0;
    GLuint told = 0;
    OK(clGetGLObjectInfo(buffer, &type, &told));
    assert_true(type == CL_GL_OBJECT_BUFFER && told == name);
    OK(clReleaseMemObject(buffer));
}

TEST(a_buffer_may_have_immutable_storage) {
    GLuint name = bound_buffer(GL_ARRAY_BUFFER, NULL, 0);
    glBufferStorage(GL_ARRAY_BUFFER, sizeof(cl_uint[COUNT]), ramp(), 0);
    cl_mem buffer = CREATE(clCreateFromGLBuffer, context, CL_MEM_READ_WRITE, name);
    run_on(buffer, tripling, (size_t[]){COUNT, 1, 1});
    assert_buffer_tripled(name);
    OK(clReleaseMemObject(buffer));
}

/* Consumes the image. */
static void triple_image(cl_mem image, const char *type, const char *coordinates, const size_t range[3]) {
    char source[300];
    snprintf(source, sizeof source,
             "kernel void k(read_write %s_t image) { int4 at = (int4)(get_global_id(0), get_global_id(1), "
             "get_global_id(2), 0); write_imageui(image, at.%s, 3 * read_imageui(image, at.%s)); }",
             type, coordinates, coordinates);
    run_on(image, source, range);
    OK(clReleaseMemObject(image));
}

TEST(a_level_of_each_kind_of_texture_is_an_image) {
    static const struct {
        GLenum kind, target;
        const char *type, *coordinates;
        size_t size[3];
    } cases[] = {{GL_TEXTURE_1D, GL_TEXTURE_1D, "image1d", "x", {COUNT, 1, 1}},
                 {GL_TEXTURE_1D_ARRAY, GL_TEXTURE_1D_ARRAY, "image1d_array", "xy", {128, 32, 1}},
                 {GL_TEXTURE_2D, GL_TEXTURE_2D, "image2d", "xy", {128, 32, 1}},
                 {GL_TEXTURE_CUBE_MAP, GL_TEXTURE_CUBE_MAP_NEGATIVE_Y, "image2d", "xy", {64, 64, 1}},
                 {GL_TEXTURE_2D_ARRAY, GL_TEXTURE_2D_ARRAY, "image2d_array", "xyzw", {32, 16, 8}},
                 {GL_TEXTURE_3D, GL_TEXTURE_3D, "image3d", "xyzw", {32, 16, 8}}};
    for (size_t i = 0; i < YOKE_COUNT(cases); i++) {
        GLenum target = cases[i].target;
        GLsizei size[] = {(GLsizei)cases[i].size[0], (GLsizei)cases[i].size[1], (GLsizei)cases[i].size[2]};
        GLuint name = bound_texture(cases[i].kind);
        if (size[2] > 1)
            glTexImage3D(target, 1, GL_R32UI, size[0], size[1], size[2], 0, GL_RED_INTEGER, GL_UNSIGNED_INT,
                         ramp());
        else if (size[1] > 1)
            glTexImage2D(target, 1, GL_R32UI, size[0], size[1], 0, GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
        else
            glTexImage1D(target, 1, GL_R32UI, size[0], 0, GL_RED_INTEGER, GL_UNSIGNED_INT, ramp());
        cl_mem image = CREATE(clCreateFromGLTexture, context, CL_MEM_READ_WRITE, target, 1, name);
        assert_int_equal(ASK(GLenum, clGetGLTextureInfo, image, CL_GL_TEXTURE_TARGET), target);
        triple_image(image, cases[i].type, cases[i].coordinates, cases[i].size);
        cl_uint values[COUNT];
        glBindTexture(cases[i].kind, name);
        glGetTexImage(target, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, values);
        assert_tripled(values);
    }
}

TEST(a_texture_over_a_buffer_is_an_image) {
    GLuint buffer = bound_buffer(GL_TEXTURE_BUFFER, ramp(), sizeof(cl_uint[COUNT]));
    GLuint name = bound_texture(GL_TEXTURE_BUFFER);
    glTexBuffer(GL_TEXTURE_BUFFER, GL_RGBA32UI, buffer);
    triple_image(CREATE(clCreateFromGLTexture, context, 0, GL_TEXTURE_BUFFER, 0, name), "image1d_buffer", "x",
                 (size_t[]){COUNT / 4, 1, 1});
    assert_buffer_tripled(buffer);
}

TEST(a_renderbuffer_is_an_image) {
    GLuint name = 0;
    GLuint frame = 0;
    glGenRenderbuffers(1, &name);
    glBindRenderbuffer(GL_RENDERBUFFER, name);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8UI, 8, 3);
    glGenFramebuffers(1, &frame);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, name);
    glClearBufferuiv(GL_COLOR, 0, (GLuint[]){1, 2, 3, 4});
    triple_image(CREATE(clCreateFromGLRenderbuffer, context, 0, name), "image2d", "xy", (size_t[]){4, 2, 1});
    cl_uint pixels[3][8];
    glReadPixels(0, 0, 8, 3, GL_RGBA_INTEGER, GL_UNSIGNED_BYTE, pixels);
    for (int y = 0; y < 3; y++)
        for (int x = 0; x < 8; x++)
            assert_int_equal(pixels[y][x], (x < 4 && y < 2 ? 3 : 1) * 0x04030201);
}

TEST(commands_wait_for_fences_and_user_events) {
    GLuint name = bound_buffer(GL_ARRAY_BUFFER, ramp(), sizeof(cl_uint[COUNT]));
    cl_mem buffer = CREATE(clCreateFromGLBuffer, context, 0, name);
    __auto_type from_sync =
        (__typeof__(clCreateEventFromGLsyncKHR) *)clGetExtensionFunctionAddressForPlatform(
            platform, "clCreateEventFromGLsyncKHR");
    GLsync sync = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    cl_event events[] = {CREATE(from_sync, context, (cl_GLsync)sync), CREATE(clCreateUserEvent, context)};
    glDeleteSync(sync);
    ASSERT_REFUSED(CL_INVALID_GL_OBJECT, from_sync, context, NULL);
    assert_int_equal(ASK(cl_command_type, clGetEventInfo, events[0], CL_EVENT_COMMAND_TYPE),
                     CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
    assert_int_equal(clSetUserEventStatus(events[0], CL_COMPLETE), CL_INVALID_EVENT);
    OK(clEnqueueAcquireGLObjects(queue, 1, &buffer, 2, events, NULL));
    run_on(buffer, tripling, (size_t[]){COUNT, 1, 1});
    OK(clSetUserEventStatus(events[1], CL_COMPLETE));
    OK(clFinish(queue));
    assert_buffer_tripled(name);
    OK(clReleaseEvent(events[0]));
    OK(clReleaseEvent(events[1]));
    OK(clReleaseMemObject(buffer));
}

TEST(bad_objects_are_refused) {
    GLuint empty = bound_buffer(GL_ARRAY_BUFFER, NULL, 0);
    GLuint name = bound_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, 4, 4, 0, GL_RGB, GL_UNSIGNED_BYTE, NULL);
    ASSERT_REFUSED(CL_INVALID_CONTEXT, clCreateFromGLBuffer, plain_context, 0, empty);
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateFromGLBuffer, context, CL_MEM_ALLOC_HOST_PTR, empty);
    ASSERT_REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLBuffer, context, 0, empty);
    ASSERT_REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLRenderbuffer, context, 0, 999);
    ASSERT_REFUSED(CL_INVALID_VALUE, clCreateFromGLTexture, context, 0, GL_TEXTURE_CUBE_MAP, 0, name);
    ASSERT_REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_3D, 0, name);
    ASSERT_REFUSED(CL_INVALID_GL_OBJECT, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 1, name);
    ASSERT_REFUSED(CL_INVALID_MIP_LEVEL, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, -1, name);
    ASSERT_REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0,
                   name);
    cl_mem buffer = buffer_of(4, NULL);
    assert_int_equal(clEnqueueAcquireGLObjects(queue, 1, &buffer, NO_EVENTS), CL_INVALID_GL_OBJECT);
    OK(clReleaseMemObject(buffer));
}

TEST(a_texture_that_has_grown_fails_its_acquisition) {
    GLuint name = bound_texture(GL_TEXTURE_2D);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 4, 4, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    cl_mem image = CREATE(clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, name);
    glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, 512, 512, 0, GL_RGBA, GL_UNSIGNED_BYTE, NULL);
    OK(clEnqueueAcquireGLObjects(queue, 1, &image, NO_EVENTS));
    assert_int_equal(clFinish(queue), CL_INVALID_GL_OBJECT);
    OK(clReleaseMemObject(image));
}

TEST(contexts_are_checked) {
    __auto_type ask = (__typeof__(clGetGLContextInfoKHR) *)clGetExtensionFunctionAddressForPlatform(
        platform, "clGetGLContextInfoKHR");
    assert_ptr_equal(ASK(cl_device_id, ask, properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR), device);
    static const char no_context[256];
    cl_context_properties wrong[] = {CL_GL_CONTEXT_KHR, (cl_context_properties)no_context,
                                     properties[DISPLAY_KIND], properties[DISPLAY], 0};
    ASSERT_REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContext, wrong, 1, &device, NULL, NULL);
    wrong[DISPLAY_KIND] = CL_WGL_HDC_KHR;
    ASSERT_REFUSED(CL_INVALID_OPERATION, clCreateContext, wrong, 1, &device, NULL, NULL);
    wrong[DISPLAY_KIND] = 0;
    ASSERT_REFUSED(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, clCreateContext, wrong, 1, &device, NULL, NULL);
}

/* With no kernel, the bytes stay wherever they were acquired. */
TEST(several_objects_are_acquired_and_copied_at_once) {
    enum { SIDE = 600 };
    static cl_uint pixels[SIDE * SIDE];
    for (cl_uint i = 0; i < SIDE * SIDE; i++)
        pixels[i] = i * 2654435761U;
    GLuint textures[2];
    cl_mem objects[3];
    for (int i = 0; i < 2; i++) {
        textures[i] = bound_texture(GL_TEXTURE_2D);
        glTexImage2D(GL_TEXTURE_2D, 0, GL_RGBA8, SIDE, SIDE, 0, GL_RGBA, GL_UNSIGNED_BYTE, i ? NULL : pixels);
        objects[i] = CREATE(clCreateFromGLTexture, context, 0, GL_TEXTURE_2D, 0, textures[i]);
    }
    objects[2] = CREATE(clCreateFromGLBuffer, context, 0, bound_buffer(GL_ARRAY_BUFFER, NULL, sizeof pixels));
    const size_t origin[3] = {0};
    const size_t region[] = {SIDE, SIDE, 1};
    OK(clEnqueueAcquireGLObjects(queue, 3, objects, NO_EVENTS));
    OK(clEnqueueCopyImageToBuffer(queue, objects[0], objects[2], origin, region, 0, NO_EVENTS));
    OK(clEnqueueCopyBufferToImage(queue, objects[2], objects[1], 0, origin, region, NO_EVENTS));
    OK(clEnqueueReleaseGLObjects(queue, 3, objects, NO_EVENTS));
    static cl_uint copies[2][SIDE * SIDE];
    glGetBufferSubData(GL_ARRAY_BUFFER, 0, sizeof pixels, copies[0]);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, copies[1]);
    for (int i = 0; i < 2; i++)
        assert_memory_equal(copies[i], pixels, sizeof pixels);
    for (int i = 0; i < 3; i++)
        OK(clReleaseMemObject(objects[i]));
}

TEST(the_display_may_be_closed_before_the_context_is_released) {
    void *display = yoke_pointer((uint64_t)properties[DISPLAY]);
    if (properties[DISPLAY_KIND] == CL_EGL_DISPLAY_KHR) {
        assert_true(eglReleaseThread() && eglTerminate(display));
    } else {
        assert_true(glXMakeContextCurrent(display, None, None, NULL));
        XCloseDisplay(display);
    }
    OK(clReleaseCommandQueue(queue));
    OK(clReleaseContext(context));
}

SUITE(gl, CASE(each_side_sees_what_the_other_left_in_a_buffer), CASE(a_buffer_may_have_immutable_storage),
      CASE(a_level_of_each_kind_of_texture_is_an_image), CASE(a_texture_over_a_buffer_is_an_image),
      CASE(a_renderbuffer_is_an_image), CASE(several_objects_are_acquired_and_copied_at_once),
      CASE(commands_wait_for_fences_and_user_events), CASE(bad_objects_are_refused),
      CASE(a_texture_that_has_grown_fails_its_acquisition), CASE(contexts_are_checked),
      CASE(the_display_may_be_closed_before_the_context_is_released))

int main(int count, char **words) {
    if (!(count > 1 && strcmp(words[1], "glx") == 0 ? open_glx() : open_egl()))
        return NO_OPENGL;
    open_device();
    properties[PLATFORM] = (cl_context_properties)platform;
    plain_context = context;
    OK(clReleaseCommandQueue(queue));
    context = CREATE(clCreateContext, properties, 1, &device, NULL, NULL);
    queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);
    return run_gl();
}
