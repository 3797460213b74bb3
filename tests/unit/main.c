#include "compiler/client.h"
#include "tests/testing.h"

int main(void) {
    yoke_compiler_init("");
    return RUN_SUITE(ranges) + RUN_SUITE(strips) + RUN_SUITE(settings) + RUN_SUITE(policy) +
               RUN_SUITE(binary) + RUN_SUITE(footprint) + RUN_SUITE(soundness) >
           0;
}
