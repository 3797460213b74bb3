add_executable(yoke_cli cache.c child.c console.c flags.c info.c main.c scratch.c table.c vendors.c witness.c
    compare/compare.c compare/contenders.c compare/outputs.c
    kernels/compile.c kernels/explain.c kernels/formula.c kernels/source.c
    run/assets.S run/kernels.c run/page.c run/run.c run/show.c run/summary.c)
target_link_libraries(yoke_cli PRIVATE yoke_core)
set_source_files_properties(run/assets.S PROPERTIES
    COMPILE_OPTIONS -Wa,-I${CMAKE_CURRENT_SOURCE_DIR}/run
    OBJECT_DEPENDS "${CMAKE_CURRENT_SOURCE_DIR}/run/page.css;${CMAKE_CURRENT_SOURCE_DIR}/run/page.js")
set_target_properties(yoke_cli PROPERTIES OUTPUT_NAME yoke)
add_dependencies(yoke_cli yoke yoke-compiler module_cpu module_cuda yoke_layer)

add_library(yoke_layer MODULE layer.c)
target_link_libraries(yoke_layer PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(yoke_layer PROPERTIES PREFIX "" OUTPUT_NAME layer LIBRARY_OUTPUT_DIRECTORY ${YOKE_PRIVATE_DIRECTORY})
yoke_guest_library(yoke_layer)
