# shellcheck shell=bash
# Installs the dependencies under build/deps, and builds Skiff into build/install.

# shellcheck source=contrib/lib/common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

deps=$build/deps
ucx=$deps/ucx
prefix=$build/install

case $top in
*[!A-Za-z0-9_./+@=~-]*)
    die "libtool and LD_PRELOAD cannot work in '$top': move it to a path with no space or" \
        "punctuation but _ . + - @ = ~"
    ;;
esac

find_conda() {
    command -v micromamba || command -v mamba || command -v conda ||
        die "UCX 1.22, prterun and OSU come from conda-forge, and none of micromamba, mamba and" \
            "conda is on PATH. Install one: 'Micromamba Installation' in the mamba manual has a" \
            "single binary that needs no root."
}

# need_conda NAME PACKAGE...: installs conda-forge's packages into a prefix of their own.
need_conda() {
    local folder=$deps/$1 conda
    shift

    [ "$(cat "$folder/.skiff-packages" 2>/dev/null)" != "$*" ] || return 0
    conda=$(find_conda) || exit
    say "installing $* from conda-forge"
    rm -rf "$folder"
    quietly conda "$conda" create -y -p "$folder" --override-channels -c conda-forge "$@"
    echo "$*" >"$folder/.skiff-packages"
}

# need_unpacked NAME PACKAGE...: unpacks Debian's packages into a folder of their own. Installed,
# an MPI would become the system's mpicc, mpi.h and libmpi.so.
need_unpacked() {
    local folder=$deps/$1 archive
    shift

    [ "$(cat "$folder/.skiff-packages" 2>/dev/null)" != "$*" ] || return 0
    say "unpacking $* from Debian"
    rm -rf "$folder"
    mkdir -p "$folder"
    apt_update "$@"
    quietly apt-download env -C "$folder" apt-get download "$@"
    for archive in "$folder"/*.deb; do
        dpkg-deb -x "$archive" "$folder"
        rm "$archive"
    done
    echo "$*" >"$folder/.skiff-packages"
}

need_dependencies() {
    need_conda ucx ucx=1.22 rdma-core openmpi=5 # Open MPI brings prterun
    need_conda mvapich mvapich=4.1              # and MVAPICH brings OSU and Fortran's bindings
    need_packages build-essential autoconf automake libtool pkg-config libpmix-dev
}

# configure_skiff FOLDER CONFIGURE_OPTION...: does nothing unless the options have changed.
configure_skiff() {
    local folder=$build/$1
    shift
    local options=(--with-ucx="$ucx" --with-verbs="$ucx" --with-mpich="$deps/mvapich" "$@")

    say "building in $folder"
    [ -x "$top/configure" ] || quietly autogen "$top/autogen.sh"
    if [ "$(cat "$folder/options" 2>/dev/null)" != "${options[*]}" ]; then
        rm -rf "$folder" # or objects that were built with other flags would stay
        mkdir -p "$folder"
        quietly "configure-${folder##*/}" env -C "$folder" "$top/configure" "${options[@]}"
        echo "${options[*]}" >"$folder/options"
    fi
}

# build_skiff FOLDER CONFIGURE_OPTION...
build_skiff() {
    configure_skiff "$@"
    quietly "make-$1" make -C "$build/$1" -j "$(nproc)"
}

write_env() {
    local osu=$prefix/libexec/osu-micro-benchmarks/mpi

    cat <<EOF
# Puts Skiff, UCX's tools, prterun and the OSU benchmarks on PATH. Source it: . build/env.sh
export PATH="$prefix/bin:$osu/pt2pt:$osu/pt2pt/persistent:$osu/collective:$osu/one-sided:$osu/startup:$osu/congestion:$ucx/bin:\$PATH"

export PKG_CONFIG_PATH="$prefix/lib/pkgconfig\${PKG_CONFIG_PATH:+:\$PKG_CONFIG_PATH}"

# For ucx_info and ucx_perftest. An MPI program finds the plugin by itself.
export UCX_PLUGIN_PATH="$prefix/lib/ucx"

# Without this, prterun keeps UCX_TLS and all other settings from the ranks on other hosts.
export PRTE_MCA_prte_fwd_environment=1

# With threads, a daemon of prterun's can miss a process that ends at once, and hang.
export PRTE_MCA_odls_base_max_threads=0

# More ranks than cores are welcome: Skiff's waits then yield.
export PRTE_MCA_rmaps_default_mapping_policy="\${PRTE_MCA_rmaps_default_mapping_policy:-slot:oversubscribe}"

# As in a container.
if [ "\$(id -u)" -eq 0 ]; then
    export PRTE_ALLOW_RUN_AS_ROOT=1 PRTE_ALLOW_RUN_AS_ROOT_CONFIRM=1
elif [ "\$(ulimit -l)" != unlimited ] && [ "\$(ulimit -l)" -lt 262144 ]; then
    export SKIFF_SIM_NO_MEMLOCK=y # so that the simulated device needs no root
fi
EOF
}

# install_into FOLDER ENV_FILE CONFIGURE_OPTION...: builds in the folder, and installs under $prefix.
install_into() {
    local folder=$1 env_file=$2
    shift 2

    build_skiff "$folder" --prefix="$prefix" "$@"
    quietly "install-$folder" make -C "$build/$folder" install

    # The benchmarks look for libmpi relative to themselves, so here they find Skiff's.
    mkdir -p "$prefix/libexec"
    cp -ru "$deps/mvapich/libexec/osu-micro-benchmarks" "$prefix/libexec"
    write_env >"$env_file"
}

# install_skiff CONFIGURE_OPTION...
install_skiff() {
    install_into default "$build/env.sh" "$@"
}

# need_ucx RELEASE: another UCX than 1.22, with the Open MPI and the MPICH that were built on it.
need_ucx() {
    need_conda "ucx-$1" "ucx=$1" rdma-core openmpi=5
    need_conda "mpich-ucx-$1" "ucx=$1" mpich
}

# install_for_ucx RELEASE CONFIGURE_OPTION...: all of it goes under build/ucx-RELEASE.
install_for_ucx() {
    local ucx=$deps/ucx-$1 prefix=$build/ucx-$1/install

    install_into "ucx-$1" "$build/ucx-$1/env.sh" "${@:2}"
}
