#!/usr/bin/env bash
# Lays the build folder $1 out as $2/yoke, which goes into the wheel: the bundle, with every library that manylinux
# does not promise.
set -euo pipefail
build=$(realpath "$1")
stage=$(realpath "$2")
from_node='^(ld-linux|lib(c|m|dl|gcc_s|stdc\+\+|z)\.so)'
. "$(dirname "$0")/carry.sh"

cd "$build"
needed_by "${product[@]}" | carry "$stage"
cd "$stage/yoke/lib/yoke"
for library in lib*; do
    [ -z "$(patchelf --print-rpath "$library")" ] || patchelf --remove-rpath "$library"
done
# The manifest is of the user's own last installation.
cmake -DCMAKE_INSTALL_PREFIX="$stage/yoke" -DCMAKE_INSTALL_COMPONENT=Unspecified -P "$build/cmake_install.cmake" >/dev/null
adopt "$stage" "${product[@]}"
rm vendors/libyoke.so # A wheel has no links.

# These are loaded into Python's process, where another package may bring another version under the same name.
guests=$(cd "$build" && needed_by lib/libyoke.so lib/yoke/device-*.so | cut -d' ' -f1)
for name in $guests; do
    patchelf --set-soname "yoke-$name" "$name"
    for user in $guests ../libyoke.so device-*.so ../../bin/* yoke-compiler; do
        patchelf --replace-needed "$name" "yoke-$name" "$user"
    done
done
for name in $guests; do
    mv "$name" "yoke-$name"
done
