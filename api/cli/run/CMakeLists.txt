target_sources(yoke_cli PRIVATE run.c)
