# What the bundle and the wheel share: copying programs out of the folder $build, with their libraries. Those that
# match $from_node stay behind.

product=(bin/yoke{,-demo} lib/libyoke.so lib/yoke/{yoke-compiler,layer.so,device-{cpu,cuda}.so})

needed_by() {
    ldd "$@" | awk '$2 == "=>" { print $1, $3 }' | grep -Ev "$from_node" | sort -u
}

# Copies the libraries that read lists into $1/yoke/lib/yoke, with their licences.
carry() {
    local licences=$1/yoke/share/doc/yoke/licences
    mkdir -p "$1/yoke/lib/yoke" "$licences"
    while read -r name path; do
        cp -L "$path" "$1/yoke/lib/yoke/$name"
        package=$(dpkg-query -S "*/$(basename "$(realpath "$path")")" | head -n 1 | cut -d: -f1)
        cp -L "/usr/share/doc/$package/copyright" "$licences/$package"
    done
    # Debian's copyright files leave out the texts of the common licences.
    for text in /usr/share/common-licenses/*; do
        if grep -rqE "$text([^-.0-9]|\.?$)" "$licences"; then cp -L "$text" "$licences"; fi
    done
}

# RPATH, not RUNPATH: it also holds for the libraries' own libraries.
adopt() {
    local root=$1
    shift
    for file; do
        install -D "$build/$file" "$root/yoke/$file"
        strip --strip-debug "$root/yoke/$file"
        patchelf --force-rpath --set-rpath "\$ORIGIN/$(realpath -sm --relative-to="/$(dirname "$file")" /lib/yoke)" "$root/yoke/$file"
    done
}
