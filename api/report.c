#include "api/report.h"

#include <stdlib.h>
#include <string.h>

#include "api/api.h"
#include "scheduler/report/report.h"
#include "scheduler/report/trace.h"

cl_int yoke_clStartReportYOKE(cl_platform_id platform) {
    if (!yoke_is_platform(platform))
        return CL_INVALID_PLATFORM;
    /* A forked child can do nothing that would count, and its parent may have held the locks. */
    if (yoke_is_forked())
        return CL_SUCCESS;
    yoke_report_start();
    return yoke_trace_start() ? CL_SUCCESS : CL_OUT_OF_HOST_MEMORY;
}

static cl_int prepare(cl_platform_id platform, cl_receiver_yoke receive) {
    cl_int status = receive ? yoke_clStartReportYOKE(platform) : CL_INVALID_VALUE;
    status = status == CL_SUCCESS ? yoke_refuse_if_forked() : status;
    return status == CL_SUCCESS && !yoke_platform_started()->device_count ? CL_DEVICE_NOT_FOUND : status;
}

/* Consumes `text`. */
static cl_int hand_over(char *text, cl_receiver_yoke receive, void *user_data) {
    if (!text)
        return CL_OUT_OF_HOST_MEMORY;
    receive(text, strlen(text), user_data);
    free(text);
    return CL_SUCCESS;
}

cl_int yoke_clGetReportYOKE(cl_platform_id platform, cl_receiver_yoke receive, void *user_data) {
    cl_int status = prepare(platform, receive);
    return status == CL_SUCCESS ? hand_over(yoke_report_text(), receive, user_data) : status;
}

cl_int yoke_clGetTraceYOKE(cl_platform_id platform, cl_ulong since, cl_receiver_yoke receive,
                           void *user_data) {
    cl_int status = prepare(platform, receive);
    return status == CL_SUCCESS ? hand_over(yoke_trace_text(since), receive, user_data) : status;
}
