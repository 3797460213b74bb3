#define EGL_NO_X11
#include <EGL/egl.h>
#include <dlfcn.h>
#include <pthread.h>

#include "core/base/log.h"
#include "core/gl/system.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(BindAPI) X(ChooseConfig) X(CreateContext) X(DestroyContext) X(GetCurrentContext) X(GetError) \
    X(GetProcAddress) X(MakeCurrent) X(QueryContext) X(ReleaseThread)
/* clang-format on */

static struct {
#define FIELD(name) __typeof__(egl##name) *name; /* NOLINT(bugprone-macro-parentheses): a name. */
    FUNCTIONS(FIELD)
    bool is_loaded;
} egl;

static void load(void) {
    void *library = dlopen("libEGL.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(egl.name = dlsym(library, "egl" #name))
    egl.is_loaded = library FUNCTIONS(FIND);
}

static cl_int enter(struct yoke_gl_context *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!egl.is_loaded)
        return yoke_fail(CL_INVALID_OPERATION, "OpenGL: libEGL.so.1 cannot be opened");
    EGLint wanted[] = {EGL_CONFIG_ID, 0, EGL_NONE};
    if (!egl.QueryContext(context->display, context->original, EGL_CONFIG_ID, &wanted[1]))
        return yoke_fail(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
                         "OpenGL: CL_GL_CONTEXT_KHR is no context of that EGL display");
    EGLConfig config = NULL; /* A context need not have one. */
    EGLint count = 0;
    if (wanted[1])
        egl.ChooseConfig(context->display, wanted, &config, 1, &count);
    if (egl.BindAPI(EGL_OPENGL_API))
        context->own = egl.CreateContext(context->display, config, context->original, NULL);
    if (!context->own || !egl.MakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, context->own))
        return yoke_fail(
            CL_INVALID_OPERATION,
            "OpenGL: EGL gives error 0x%x for a context with no surface that shares with the program's",
            (unsigned)egl.GetError());
    return CL_SUCCESS;
}

static void leave(struct yoke_gl_context *context) {
    if (!egl.is_loaded)
        return;
    if (context->own) {
        egl.MakeCurrent(context->display, EGL_NO_SURFACE, EGL_NO_SURFACE, EGL_NO_CONTEXT);
        egl.DestroyContext(context->display, context->own);
    }
    egl.ReleaseThread();
}

static void *find(const char *function) {
    return (void *)egl.GetProcAddress(function);
}

static bool has_current(void) {
    return egl.GetCurrentContext();
}

const struct yoke_gl_system yoke_egl = {enter, leave, find, has_current};
