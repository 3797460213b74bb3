add_library(yoke_scheduler STATIC
    adaptive.c cost.c deal.c evaluator.c footprint.c graph.c history.c launch.c linear.c machine.c merge.c moves.c
    piece.c pipeline.c placement.c policy.c report.c room.c stream.c transfer.c)
target_link_libraries(yoke_scheduler PUBLIC yoke_memory PRIVATE PkgConfig::jansson m)
