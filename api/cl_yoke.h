/* cl_yoke_report: what Yoke has done so far, for the program itself. docs/python.md has an example. The
 * functions come from clGetExtensionFunctionAddressForPlatform, and any thread may call them. */
#pragma once

#include <CL/cl.h>

/* `json` is `size` bytes and a NUL, and lasts until this returns. */
typedef void(CL_CALLBACK *cl_receiver_yoke)(const char *json, size_t size, void *user_data);

/* Yoke counts and traces from now on. It opens no device, and a second call does nothing. */
typedef cl_int(CL_API_CALL *clStartReportYOKE_fn)(cl_platform_id platform);

/* These do that too, and call `receive` once before they return. Commands count as they run, so finish the
 * queues first. They give CL_DEVICE_NOT_FOUND if Yoke has no device. */
typedef cl_int(CL_API_CALL *clGetReportYOKE_fn)(cl_platform_id platform, cl_receiver_yoke receive,
                                                void *user_data);
/* With the steps that ended from `since` on, in nanoseconds of CLOCK_MONOTONIC. */
typedef cl_int(CL_API_CALL *clGetTraceYOKE_fn)(cl_platform_id platform, cl_ulong since,
                                               cl_receiver_yoke receive, void *user_data);
