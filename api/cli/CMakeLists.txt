add_executable(yoke_cli cache.c child.c compare.c console.c flags.c info.c main.c scratch.c table.c vendors.c witness.c
    kernels/compile.c kernels/explain.c kernels/formula.c kernels/source.c
    run/assets.S run/page.c run/run.c run/summary.c)
target_link_libraries(yoke_cli PRIVATE yoke_core)
set_source_files_properties(run/assets.S PROPERTIES
    COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/run
    OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/run/page.css;${CMAKE_CURRENT_SOURCE_DIR}/run/page.js")
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke)
add_dependencies(yoke_cli yoke yoke-compiler module_cpu module_cuda)
