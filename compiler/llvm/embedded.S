/* The files that yoke-compiler needs, inside it: it runs where LLVM is not installed. */
.macro embed name, path
    .section .rodata
    .balign 16
    .globl \name, \name\()_end
\name:
    .incbin "\path"
\name\()_end:
    .byte 0
.endm

embed yoke_builtins, BUILTINS
embed yoke_edges, EDGES
embed yoke_half, HALF
embed yoke_libclc, LIBCLC
embed yoke_opencl_header, HEADER

.section .note.GNU-stack, "", @progbits
