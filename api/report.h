/* The entry points of api/cl_yoke.h. */
#pragma once

#include "api/cl_yoke.h"

#define YOKE_REPORT_ENTRY_POINTS(X) X(clStartReportYOKE) X(clGetReportYOKE) X(clGetTraceYOKE)

cl_int yoke_clStartReportYOKE(cl_platform_id platform);
cl_int yoke_clGetReportYOKE(cl_platform_id platform, cl_receiver_yoke receive, void *user_data);
cl_int yoke_clGetTraceYOKE(cl_platform_id platform, cl_ulong since, cl_receiver_yoke receive,
                           void *user_data);
