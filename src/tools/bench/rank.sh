# shellcheck shell=sh
# rank.sh ROLE CPU LIBRARY [NAME=VALUE...] PROGRAM [ARGUMENT...]
# Every rank of every stack starts here, so that no launcher's habits decide its pinning or its
# settings. LIBRARY is the libmpi to preload, or "-".
role=$1 cpu=$2 library=$3
shift 3

while :; do
    case $1 in
    /*) break ;;
    *) export "${1?}" ;;
    esac
    shift
done

if [ "$library" != - ]; then
    preload="$library${LD_PRELOAD:+:$LD_PRELOAD}"
    # The loader binds the program's symbols as in the real run, and stops short of running it.
    bound=$(LD_PRELOAD=$preload LD_TRACE_LOADED_OBJECTS=1 LD_WARN=1 LD_BIND_NOW=1 LD_DEBUG=bindings \
        "$1" 2>&1 | grep -F "binding file $1 " | sed -n "s/.*\] to \(.*\) \[.*.MPI_Init'.*/\1/p")
    echo "skiff-bench: MPI_Init is in ${bound:-no shared library}" >&2
    export LD_PRELOAD="$preload"
elif [ -n "${UCX_PLUGIN_PATH-}" ]; then # which a UCX before 1.22 does not read
    export LD_PRELOAD="${UCX_PLUGIN_PATH%%:*}/libskiff_loader.so${LD_PRELOAD:+:$LD_PRELOAD}"
fi

case $role in
rank) exec taskset -c "$cpu" "$@" ;;
server) exec taskset -c "$cpu" "$@" >&2 ;; # only the client's table counts
esac

# A client gives up at once if its server does not listen yet.
for pause in 0.2 0.2 0.5 1 2 4; do
    sleep $pause
    taskset -c "$cpu" "$@" && exit
done
