/* modules.cl, and what Clang makes of it with and without optimising. */
.macro embed name, file
    .balign 8
    .globl \name, \name\()_end
\name:
    .incbin "\file"
\name\()_end:
    .byte 0
.endm

    .section .rodata
    embed module_source, modules.cl
    embed plain_module, modules-O0.spv
    embed optimised_module, modules-O2.spv
    .section .note.GNU-stack, "", @progbits
