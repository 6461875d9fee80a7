# shellcheck shell=sh
# probe.sh UCX_INFO PLUGIN_FOLDER: prints what this host has, a fact to a line.
LD_PRELOAD=$2/libskiff_loader.so${LD_PRELOAD:+:$LD_PRELOAD} "$1" -d |
    awk '$2 == "Transport:" { name = $3 } $2 == "Device:" { print "transport", $3, name }'
awk '$1 == "Cpus_allowed_list:" { print "allowed host", $2 }' /proc/self/status
lscpu -p=CPU,CORE | sed -n 's/^\([0-9]*\),/core \1 /p'

for device in /sys/class/infiniband/*; do
    [ ! -r "$device/node_desc" ] || echo "description ${device##*/} $(cat "$device/node_desc")"
    [ ! -r "$device/device/local_cpulist" ] ||
        echo "near ${device##*/} $(cat "$device/device/local_cpulist")"
done
