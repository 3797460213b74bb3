/* The page's style and script, as C strings. */
    .macro text name, file
    .globl \name
    .hidden \name
\name:
    .incbin "\file"
    .byte 0
    .endm

    .section .rodata
    text yoke_page_style, "page.css"
    text yoke_page_script, "page.js"

    .section .note.GNU-stack, "", @progbits
