# Writes OUTPUT, a C table of the kernel sources in FILES, so that the programs need no source tree.
set(text "#include \"bench/harness/kernel_files.h\"\n\nconst struct kernel_file kernel_files[] = {\n")
foreach(path IN LISTS FILES)
    cmake_path(GET path STEM name)
    file(READ ${path} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
    string(APPEND text "    {\"${name}\", \"${escaped}\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${text}    {0},\n};\n")
