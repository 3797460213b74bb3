/* What has to happen with time, whether the program calls or not: pools shrink, and documents are rewritten.
 */
#pragma once

/* Once, with the first context. */
void yoke_housekeeping_start(void);
