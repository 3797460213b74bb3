/* A kernel moves particles in one of OpenGL's vertex buffers, and OpenGL draws them. It needs no display, and
 * writes its last frame to a PNG file if it is given a name. Nothing here is particular to Yoke.
 *
 *     cc -DCL_TARGET_OPENCL_VERSION=300 particles.c -lOpenCL -lEGL -lGL -lpng -o particles
 *     yoke run --summary -- ./particles frame.png
 */
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <png.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 1 << 16, FRAMES = 30, SIDE = 720 };

/* A particle is a place and a velocity. All start on two arms, and go round a mass at the centre. */
static const char *source =
    "float chance(uint i) {\n"
    "    for (int round = 0; round < 3; round++)\n"
    "        i = (i ^ i >> 15) * 2654435761u + 1;\n"
    "    return i * 0x1p-32f;\n"
    "}\n"
    "kernel void move(global float4 *particles, int frame) {\n"
    "    uint i = get_global_id(0);\n"
    "    float4 p = particles[i];\n"
    "    if (frame == 0) {\n"
    "        float radius = 0.04f + 0.88f * chance(3 * i) * sqrt(chance(3 * i));\n"
    "        float turn = i % 2 + 0.5f * (chance(3 * i + 1) - chance(3 * i + 2));\n"
    "        float2 way = (float2)(cospi(turn), sinpi(turn));\n"
    "        p = (float4)(radius * way, radius * rsqrt(radius * radius + 0.05f) * (float2)(-way.y, way.x));\n"
    "    }\n"
    "    for (int step = 0; step < 20; step++) {\n"
    "        p.zw -= 0.005f * p.xy / (dot(p.xy, p.xy) + 0.05f);\n"
    "        p.xy += 0.005f * p.zw;\n"
    "    }\n"
    "    particles[i] = p;\n"
    "}\n";
static const char *vertex_source =
    "#version 330\n"
    "layout(location = 0) in vec4 particle;\n"
    "out vec3 tint;\n"
    "void main() {\n"
    "    gl_Position = vec4(particle.xy, 0, 1);\n"
    "    tint = mix(vec3(0.3, 0.15, 0.05), vec3(0.2, 0.35, 0.8), length(particle.xy));\n"
    "}\n";
static const char *fragment_source = "#version 330\n"
                                     "in vec3 tint;\n"
                                     "out vec4 colour;\n"
                                     "void main() { colour = vec4(tint, 1); }\n";

static void require(int condition, const char *doing) {
    if (condition)
        return;
    fprintf(stderr, "particles: failed while %s\n", doing);
    exit(EXIT_FAILURE);
}

static void check(cl_int status, const char *doing) {
    if (status != CL_SUCCESS)
        fprintf(stderr, "particles: OpenCL error %d\n", status);
    require(status == CL_SUCCESS, doing);
}

static void open_gl(void) {
    PFNEGLQUERYDEVICESEXTPROC list = (PFNEGLQUERYDEVICESEXTPROC)eglGetProcAddress("eglQueryDevicesEXT");
    EGLDeviceEXT device = NULL;
    require(list && list(1, &device, &(EGLint){0}), "looking for a device of EGL's");
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    require(eglInitialize(display, NULL, NULL) && eglBindAPI(EGL_OPENGL_API), "opening EGL");
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, NULL);
    require(context && eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context),
            "making OpenGL's context");
    GLuint pixels = 0;
    GLuint frame = 0;
    glGenRenderbuffers(1, &pixels);
    glBindRenderbuffer(GL_RENDERBUFFER, pixels);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glGenFramebuffers(1, &frame);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, pixels);
    glViewport(0, 0, SIDE, SIDE);
}

static void attach_shader(GLuint program, GLenum kind, const char *text) {
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &text, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

/* Returns the vertex buffer. */
static GLuint set_scene(void) {
    GLuint program = glCreateProgram();
    attach_shader(program, GL_VERTEX_SHADER, vertex_source);
    attach_shader(program, GL_FRAGMENT_SHADER, fragment_source);
    glLinkProgram(program);
    glUseProgram(program);
    GLuint vertices = 0;
    glGenBuffers(1, &vertices);
    glBindBuffer(GL_ARRAY_BUFFER, vertices);
    glBufferData(GL_ARRAY_BUFFER, COUNT * sizeof(cl_float4), NULL, GL_DYNAMIC_DRAW);
    glVertexAttribPointer(0, 4, GL_FLOAT, GL_FALSE, 0, NULL);
    glEnableVertexAttribArray(0);
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
    require(glGetError() == GL_NO_ERROR, "setting the scene");
    return vertices;
}

static cl_kernel build_kernel(cl_context context) {
    cl_int status = CL_SUCCESS;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    check(status, "making the program");
    check(clBuildProgram(program, 0, NULL, "", NULL, NULL), "building the program");
    cl_kernel kernel = clCreateKernel(program, "move", &status);
    check(status, "making the kernel");
    clReleaseProgram(program);
    return kernel;
}

static void animate(GLuint vertices) {
    cl_platform_id platform = NULL;
    cl_device_id device = NULL;
    cl_int status = CL_SUCCESS;
    check(clGetPlatformIDs(1, &platform, NULL), "looking for a platform");
    check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "looking for a device");
    const cl_context_properties properties[] = {
        CL_GL_CONTEXT_KHR, (cl_context_properties)eglGetCurrentContext(), CL_EGL_DISPLAY_KHR,
        (cl_context_properties)eglGetCurrentDisplay(), 0};
    cl_context context = clCreateContext(properties, 1, &device, NULL, NULL, &status);
    check(status, "making a context");
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, &status);
    check(status, "making a queue");
    cl_mem particles = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, vertices, &status);
    check(status, "sharing the vertex buffer");
    cl_kernel kernel = build_kernel(context);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &particles), "setting the particles");
    for (cl_int frame = 0; frame < FRAMES; frame++) {
        glFinish();
        check(clSetKernelArg(kernel, 1, sizeof frame, &frame), "setting the frame");
        check(clEnqueueAcquireGLObjects(queue, 1, &particles, 0, NULL, NULL), "acquiring the particles");
        check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL),
              "launching");
        check(clEnqueueReleaseGLObjects(queue, 1, &particles, 0, NULL, NULL), "releasing the particles");
        check(clFinish(queue), "moving the particles");
        glClear(GL_COLOR_BUFFER_BIT);
        glDrawArrays(GL_POINTS, 0, COUNT);
    }
    clReleaseKernel(kernel);
    clReleaseMemObject(particles);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
}

int main(int count, char **words) {
    open_gl();
    animate(set_scene());
    static unsigned char pixels[SIDE * SIDE][3];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGB, GL_UNSIGNED_BYTE, pixels);
    int lit = 0;
    for (int i = 0; i < SIDE * SIDE; i++)
        lit += pixels[i][0] > 0;
    printf("%d particles light %d pixels\n", COUNT, lit);
    png_image picture = {
        .version = PNG_IMAGE_VERSION, .width = SIDE, .height = SIDE, .format = PNG_FORMAT_RGB};
    /* OpenGL's first row is the lowest. */
    require(count < 2 || png_image_write_to_file(&picture, words[1], 0, pixels, -3 * SIDE, NULL),
            "writing the picture");
    return lit > COUNT / 4 ? EXIT_SUCCESS : EXIT_FAILURE;
}
