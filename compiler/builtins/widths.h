/* Defining a built-in for every width, or every width and address space. */
#pragma once

#pragma OPENCL EXTENSION cl_khr_fp16 : enable

#define BUILTIN __attribute__((overloadable))

#define VECTORS(define, ...)                                                                                 \
    define(2, __VA_ARGS__) define(3, __VA_ARGS__) define(4, __VA_ARGS__) define(8, __VA_ARGS__)              \
        define(16, __VA_ARGS__)
#define WIDTHS(define, ...) define(, __VA_ARGS__) VECTORS(define, __VA_ARGS__)

/* A generic pointer also stands for a private one. */
#define SPACES(define, ...)                                                                                  \
    WIDTHS(define, global, ##__VA_ARGS__)                                                                    \
    WIDTHS(define, local, ##__VA_ARGS__) WIDTHS(define, generic, ##__VA_ARGS__)
