# shellcheck shell=bash
# Prepares what the guests boot, under build/guest, from Debian's packages. They are unpacked, not
# installed: a kernel or a static busybox would change how this host boots.

guest=${build:?}/guest
modules=(virtio_pci virtio_console virtio_net bridge bonding dummy veth vxlan 9p 9pnet_virtio overlay
    crc32_generic crc32c_generic libcrc32c rdma_rxe rdma_ucm sch_netem sch_prio cls_u32)

# unpack FOLDER PACKAGE...
unpack() {
    local folder=$1 file
    shift

    say "fetching $*"
    rm -rf "$folder"
    mkdir -p "$folder"
    quietly kernel env -C "$folder" apt-get download "$@"
    for file in "$folder"/*.deb; do
        dpkg-deb -x "$file" "$folder"
    done
}

# The versioned kernel that apt offers now.
kernel_package() {
    apt-cache show linux-image-amd64 >/dev/null 2>&1 || apt_update linux-image-amd64
    apt-cache depends linux-image-6.12-amd64 linux-image-amd64 2>/dev/null |
        awk '$1 == "Depends:" && $2 ~ /^linux-image-[0-9]/ && !found++ { print $2 }' | grep . ||
        die "the guests need Debian's linux-image-amd64, and apt does not have it"
}

fetch_kernel() {
    local unpacked=$guest/unpacked package version module number=100

    package=$(kernel_package) || exit
    rm -rf "$guest"
    mkdir -p "$guest/modules"
    unpack "$unpacked" "$package" busybox-static
    find "$unpacked" -type f -path '*/bin/busybox' -exec cp {} "$guest" ';'

    [ -d "$unpacked/lib" ] || ln -s usr/lib "$unpacked/lib"
    version=$(ls "$unpacked/lib/modules")
    /sbin/depmod -b "$unpacked" "$version"
    /sbin/modprobe -C /dev/null -d "$unpacked" -S "$version" --show-depends -a "${modules[@]}" |
        awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
        number=$((number + 1)) # they load in the order of their names
        xz -dcf "$module" >"$guest/modules/$number.ko"
    done
    mv "$unpacked/boot/vmlinuz-$version" "$guest/vmlinuz"
    rm -rf "$unpacked"
    echo "$package" >"$guest/package"
    echo "${modules[*]}" >"$guest/complete"
}

# Debian ships software iWARP only in its kernel's source package.
build_siw() {
    local unpacked=$guest/unpacked package version headers tools source

    package=$(kernel_package) || exit
    [ "$package" = "$(<"$guest/package")" ] || fetch_kernel # apt has moved on
    version=${package#linux-image-}
    source=linux-source-$(cut -d. -f1,2 <<<"$version")
    need_packages build-essential libelf1
    mapfile -t tools < <(apt-cache depends "linux-headers-$version" |
        awk '$1 == "Depends:" && $2 ~ /^linux-(headers|kbuild)-/ { print $2 }')
    unpack "$unpacked" "linux-headers-$version" "${tools[@]}" "$source"

    say "building software iWARP"
    xz -dcT0 "$unpacked/usr/src/$source.tar.xz" |
        tar -x -C "$unpacked" --strip-components 4 "$source/drivers/infiniband/sw/siw"
    headers=$unpacked/usr/src/linux-headers-$version
    sed -i "s| /usr/src/| $unpacked/usr/src/|" "$headers/Makefile"
    quietly siw make -C "$headers" -j "$(nproc)" M="$unpacked/siw" CONFIG_RDMA_SIW=m \
        CONFIG_DEBUG_INFO_BTF_MODULES= modules
    strip --strip-debug -o "$guest/siw.ko" "$unpacked/siw/siw.ko"
    rm -rf "$unpacked"
}

# need_kernel DRIVER
need_kernel() {
    {
        flock 9
        need_packages qemu-system-x86 iproute2 kmod xz-utils
        [ "$(cat "$guest/complete" 2>/dev/null)" = "${modules[*]}" ] || fetch_kernel
        [ "$1" != siw ] || [ -f "$guest/siw.ko" ] || build_siw
    } 9>"$build/guest.lock"
}
