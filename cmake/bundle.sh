#!/usr/bin/env bash
# Packs the build folder $1 into two archives that both unpack to yoke/: Yoke with the libraries that a compute
# node may lack, and its tests and benchmarks.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
build=$(realpath "$1")
stage=$build/bundle
largest=$((56 << 20))

# Every node has these, or must bring its own: the C and C++ runtimes, OpenMP, and the ICD loader.
# libxml2 is LLVM's; with ICU behind it, it would add a quarter to the bundle.
from_node='^(ld-linux|lib(c|m|dl|gcc_s|stdc\+\+|gomp|udev|OpenCL|xml2|icu[a-z]*|lzma|z)\.so)'

. "$source/cmake/carry.sh"

pack() {
    tar -C "$1" --owner=0 --group=0 -cf - yoke | xz "${@:2}"
}

cd "$build"
tests=(bin/yoke-{bench,bench-native,test-*} tests/bin/* tests/fake/*)
rm -rf "$stage/product" "$stage/tests"

# LLVM takes minutes to pack and rarely changes, so it is a separate xz stream, kept between runs. Its tar
# lacks the closing blocks, so that the two streams together are one archive.
libraries=$(needed_by "${product[@]}")
packed=$stage/libraries-$(cut -d' ' -f2 <<<"$libraries" | xargs stat -L -c '%n %s %Y' | cksum | cut -d' ' -f1).xz
if [ ! -f "$packed" ]; then
    echo "Packing LLVM, which takes a few minutes the first time"
    rm -rf "$stage"
    carry "$stage/libraries" <<<"$libraries"
    for library in "$stage"/libraries/yoke/lib/yoke/*; do
        patchelf --remove-rpath "$library"
    done
    tar -C "$stage/libraries" --owner=0 --group=0 --blocking-factor=1 -cf - yoke | head -c -1024 |
        xz -T0 --x86 --lzma2=preset=6,dict=32MiB >"$packed.part"
    mv "$packed.part" "$packed"
    rm -rf "$stage/libraries"
fi

cmake --install . --prefix "$stage/product/yoke" >/dev/null
adopt "$stage/product" "${product[@]}"
pack "$stage/product" | cat "$packed" - >yoke-bundle.tar.xz

adopt "$stage/tests" "${tests[@]}"
needed_by "${tests[@]}" | carry "$stage/tests"
cp -rL tests/{run.py,process,ir,stored,kernels} "$stage/tests/yoke/tests"
install -D -t "$stage/tests/yoke/bench" "$source"/bench/*.py
pack "$stage/tests" -1 >yoke-tests.tar.xz

du -h --apparent-size "$build"/yoke-{bundle,tests}.tar.xz
if [ "$(stat -c %s yoke-bundle.tar.xz)" -gt $largest ]; then
    echo "The bundle is larger than $((largest >> 20)) MiB" >&2
    exit 1
fi
