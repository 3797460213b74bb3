/* What modules.S embeds. */
#pragma once

extern const char module_source[], plain_module[], plain_module_end[], optimised_module[],
    optimised_module_end[];
