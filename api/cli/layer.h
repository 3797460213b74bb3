/* lib/yoke/layer.so, which ICD loaders put between a program and any platform if OPENCL_LAYERS names it.
 * These variables tell it what to do. */
#pragma once

/* A library, whose platforms are the only ones that the program sees. */
#define YOKE_LAYER_LIBRARY "OPENCL_LAYER_YOKE_LIBRARY"
/* A file of one uint64_t. Each process adds the nanoseconds in which any of its threads was in a call. */
#define YOKE_LAYER_TIME "OPENCL_LAYER_YOKE_TIME"
