add_library(yoke_scheduler STATIC
    adaptive.c cost.c deal.c document.c doubts.c evaluator.c footprint.c graph.c history.c housekeeping.c laps.c launch.c link.c
    linear.c machine.c merge.c moves.c obstacle.c piece.c pipeline.c placement.c policy.c printing.c probation.c
    report.c resident.c room.c space.c start.c stream.c trace.c transfer.c)
target_link_libraries(yoke_scheduler PUBLIC yoke_memory PkgConfig::jansson PRIVATE m)
