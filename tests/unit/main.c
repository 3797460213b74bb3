#include "compiler/client.h"
#include "tests/testing.h"

int main(void) {
    static const struct yoke_settings uncached;
    yoke_compiler_init(&uncached);
    return RUN_SUITE(region) + RUN_SUITE(strips) + RUN_SUITE(timeline_rules) + RUN_SUITE(settings) +
               RUN_SUITE(grant) + RUN_SUITE(policy) + RUN_SUITE(binary) + RUN_SUITE(footprint) +
               RUN_SUITE(soundness) >
           0;
}
