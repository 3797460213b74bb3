#include <GL/glx.h>
#include <X11/Xlibint.h>
#include <dlfcn.h>
#include <pthread.h>

#include "core/base/log.h"
#include "core/gl/system.h"

/* clang-format off */
#define FUNCTIONS(X) \
    X(glXChooseFBConfig) X(glXCreateNewContext) X(glXCreatePbuffer) X(glXDestroyContext) X(glXDestroyPbuffer) \
    X(glXGetCurrentContext) X(glXGetProcAddressARB) X(glXMakeContextCurrent) X(glXQueryContext) \
    X(XAddExtension) X(XESetCloseDisplay) X(XFree) X(XSetErrorHandler) X(XSync)
/* clang-format on */

static struct {
#define FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a name. */
    FUNCTIONS(FIELD)
    bool is_loaded;
} x;

/* Xlib's functions come with it. */
static void load(void) {
    void *library = dlopen("libGL.so.1", RTLD_NOW | RTLD_LOCAL);
#define FIND(name) &&(x.name = dlsym(library, #name))
    x.is_loaded = library FUNCTIONS(FIND);
}

/* By default an error of X ends the process, and there is only one handler for all. So ours stands in for as
 * long as one thread makes a context, under a lock that comes after all others. */
static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic XErrorHandler programs_handler;
static _Thread_local bool is_entering, has_failed;

static int note_error(Display *display, XErrorEvent *error) {
    XErrorHandler handler = programs_handler;
    has_failed = true;
    return is_entering || !handler ? 0 : handler(display, error);
}

static cl_int make_context(struct yoke_gl_context *context) {
    int screen = 0;
    if (x.glXQueryContext(context->display, context->original, GLX_SCREEN, &screen) != Success)
        return yoke_fail(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR,
                         "OpenGL: CL_GL_CONTEXT_KHR is no context of that X display");
    int count = 0;
    GLXFBConfig *configs = x.glXChooseFBConfig(context->display, screen,
                                               (int[]){GLX_DRAWABLE_TYPE, GLX_PBUFFER_BIT, None}, &count);
    GLXFBConfig config = configs && count ? *configs : NULL;
    if (configs)
        x.XFree((void *)configs);
    if (config)
        context->own =
            x.glXCreateNewContext(context->display, config, GLX_RGBA_TYPE, context->original, True);
    if (context->own)
        context->surface = x.glXCreatePbuffer(context->display, config,
                                              (int[]){GLX_PBUFFER_WIDTH, 1, GLX_PBUFFER_HEIGHT, 1, None});
    x.XSync(context->display, False);
    if (has_failed || !context->surface ||
        !x.glXMakeContextCurrent(context->display, context->surface, context->surface, context->own))
        return yoke_fail(CL_INVALID_OPERATION, "OpenGL: GLX gives no context that shares with the program's");
    return CL_SUCCESS;
}

static void leave(struct yoke_gl_context *context) {
    if (!context->own)
        return;
    x.glXMakeContextCurrent(context->display, None, None, NULL);
    if (context->surface)
        x.glXDestroyPbuffer(context->display, context->surface);
    x.glXDestroyContext(context->display, context->own);
    context->own = NULL;
}

static void (*_Atomic on_closing)(void *display);

static int note_closing(Display *display, XExtCodes *codes) {
    (void)codes;
    void (*closing)(void *display) = on_closing;
    closing(display);
    return 0;
}

static cl_int enter(struct yoke_gl_context *context) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load);
    if (!x.is_loaded)
        return yoke_fail(CL_INVALID_OPERATION, "OpenGL: libGL.so.1 cannot be opened");
    pthread_mutex_lock(&handler_lock);
    x.XSync(context->display, False); /* The program's own errors go to its own handler. */
    is_entering = true;
    has_failed = false;
    programs_handler = x.XSetErrorHandler(note_error);
    cl_int status = make_context(context);
    if (status != CL_SUCCESS)
        leave(context);
    x.XSync(context->display, False);
    x.XSetErrorHandler(programs_handler);
    is_entering = false;
    pthread_mutex_unlock(&handler_lock);

    /* Xlib tells the latest extension first, so GLX still works then. */
    on_closing = context->on_closing;
    XExtCodes *codes = status == CL_SUCCESS ? x.XAddExtension(context->display) : NULL;
    if (codes)
        x.XESetCloseDisplay(context->display, codes->extension, note_closing);
    return status == CL_SUCCESS && !codes ? CL_OUT_OF_HOST_MEMORY : status;
}

static void *find(const char *function) {
    return (void *)x.glXGetProcAddressARB((const GLubyte *)function);
}

static bool has_current(void) {
    return x.glXGetCurrentContext();
}

const struct yoke_gl_system yoke_glx = {enter, leave, find, has_current};
