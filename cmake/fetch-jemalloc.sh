#!/usr/bin/env bash
# Unpacks the distribution's jemalloc source package into the folder $1. It needs no root and leaves
# the system's apt state alone: the deb-src list is a temporary one, derived from the system's.
set -euo pipefail
destination=$1
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{parts,lists/partial,cache/archives/partial}

shopt -s nullglob
for list in /etc/apt/sources.lis[t] /etc/apt/sources.list.d/*.list; do
    sed -n 's/^deb[[:space:]]/deb-src /p' "$list" >"$work/parts/$(basename "$list")"
done
for list in /etc/apt/sources.list.d/*.sources; do
    sed 's/^Types:.*/Types: deb-src/' "$list" >"$work/parts/$(basename "$list")"
done

apt=(apt-get -qq -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts="$work/parts"
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work/cache" -o APT::Sandbox::User="$(id -un)")
cd "$work"
# Third-party repositories often have no sources; only a missing jemalloc is an error.
"${apt[@]}" update 2>update.log || true
if ! "${apt[@]}" source jemalloc; then
    cat update.log >&2
    echo "Cannot fetch jemalloc's source. Pass -DYOKE_JEMALLOC_SOURCE=<a jemalloc 5 source tree> to CMake." >&2
    exit 1
fi
rm -rf "$destination"
mv jemalloc-*/ "$destination"
