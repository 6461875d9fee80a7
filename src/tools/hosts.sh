# shellcheck shell=bash
# mpiexec's lists of hosts: reads them as people write them, and places ranks as MPICH's Hydra does.
# The build puts this file into mpiexec.

hosts=()  # in the order of the list. Neighbours of one name are one entry.
slots=()  # of each entry
turn=0    # the entry that gets the next rank,
filled=0  # and how many it has got in this turn
placed=() # the host of each rank
declare -A max_slots ranks_on

# need_count WHAT TEXT: sets count.
need_count() {
    [[ $2 =~ ^0*([1-9][0-9]{0,6})$ ]] || refuse "$1 must be a number from 1 to 9999999, not '$2'"
    count=${BASH_REMATCH[1]}
}

# read_lines FILE: sets lines, without a byte order mark and whatever their ends.
read_lines() {
    local text

    [[ -r $1 && ! -d $1 ]] || refuse "cannot read the host file '$1': check its path and permissions"
    ! IFS= read -rd '' text <"$1" ||
        refuse "the host file '$1' is UTF-16 or not text at all: save it as ASCII or UTF-8"
    mapfile -t lines < <(LC_ALL=C sed 's/\xef\xbb\xbf//g; s/\xc2\xa0/ /g; s/\r$//; s/\r/\n/g' <<<"$text")
}

# add_host PLACE ENTRY: the entry is HOST or HOST:COUNT, and perhaps some of KEY=VALUE.
add_host() {
    local place=$1 entry=$2 host words word given='' most='' last=$((${#hosts[@]} - 1))

    while [[ $entry =~ ^(.*[^[:space:]])([[:space:]]+([:=])[[:space:]]*|([:=])[[:space:]]+)([^[:space:]].*)$ ]]; do
        entry=${BASH_REMATCH[1]}${BASH_REMATCH[3]}${BASH_REMATCH[4]}${BASH_REMATCH[5]}
    done
    read -ra words <<<"$entry"
    [ ${#words[@]} -gt 0 ] || return 0

    host=${words[0]%%:*}
    case ${words[0]} in
    *\[*) refuse "$place: '${words[0]}' is a range: expand it with 'scontrol show hostnames'" ;;
    *:*:*) refuse "$place: '${words[0]}' is more than HOST:COUNT. Name an adapter with UCX_NET_DEVICES" ;;
    *:*) words+=("slots=${words[0]#*:}") ;;
    esac
    [[ ! $entry =~ @|[[:space:]]user= ]] ||
        refuse "$place: a host cannot have its own user. Give it one in ~/.ssh/config"
    [[ $host =~ ^[A-Za-z0-9][A-Za-z0-9_.-]*$ ]] ||
        refuse "$place: '$host' is not a host's name. Write one HOST or HOST:COUNT for each host"

    for word in "${words[@]:1}"; do
        [[ ! $word =~ ^[0-9]+$ ]] || word=slots=$word
        case $word in
        slots=* | cpu=* | count=*)
            [ -z "$given" ] || refuse "$place: $host has two counts: remove one"
            need_count "$place: the count of $host" "${word#*=}"
            given=$count
            ;;
        max[-_]slots=*)
            need_count "$place: ${word%%=*}" "${word#*=}"
            most=$count
            ;;
        binding=*) refuse "$place: a host cannot have its own binding. Use -bind-to for all of them" ;;
        *) refuse "$place: cannot use '$word' after $host. Write one HOST or HOST:COUNT to a line" ;;
        esac
    done

    [ -z "$most" ] || max_slots[$host]=$most
    if [ $last -ge 0 ] && [ "${hosts[last]}" = "$host" ]; then
        slots[last]=$((slots[last] + ${given:-1}))
    else
        hosts+=("$host")
        slots+=("${given:-1}")
    fi
}

# read_hosts file PATH, or read_hosts list HOST,HOST...
read_hosts() {
    local lines number

    hosts=() slots=() turn=0 filled=0
    if [ "$1" = file ]; then
        read_lines "$2"
        for number in "${!lines[@]}"; do
            add_host "$2, line $((number + 1))" "${lines[number]%%#*}"
        done
    else
        mapfile -t lines <<<"${2//,/$'\n'}"
        for number in "${!lines[@]}"; do
            add_host "the list of hosts" "${lines[number]}"
        done
    fi
    [ ${#hosts[@]} -gt 0 ] || refuse "the host $1 '$2' names no host"
}

# count_slots PER_HOST: sets count. PER_HOST, unless it is empty, replaces each entry's slots.
count_slots() {
    local entry

    count=0
    for entry in "${slots[@]}"; do
        count=$((count + ${1:-$entry}))
    done
}

# place_ranks NUMBER PER_HOST: fills each entry in turn, and starts again after the last.
place_ranks() {
    local rank host

    for ((rank = 0; rank < $1; rank++)); do
        host=${hosts[turn]}
        placed+=("$host")
        ranks_on[$host]=$((${ranks_on[$host]-0} + 1))
        [ "${ranks_on[$host]}" -le "${max_slots[$host]-${ranks_on[$host]}}" ] ||
            refuse "$host would get more ranks than its max_slots=${max_slots[$host]}: start fewer"
        if [ $((++filled)) -eq "${2:-${slots[turn]}}" ]; then
            turn=$(((turn + 1) % ${#hosts[@]}))
            filled=0
        fi
    done
}

# keep_lines LINE...: sets kept to the path of a file that lasts as long as this process, which
# becomes prterun.
keep_lines() {
    local file descriptor

    file=$(mktemp) || refuse "cannot write the list of hosts: set TMPDIR to a folder with room"
    printf '%s\n' "$@" >"$file" || refuse "cannot write $file: set TMPDIR to a folder with room"
    exec {descriptor}<"$file"
    rm -f "$file"
    # shellcheck disable=SC2034 # for the caller
    kept=/proc/$$/fd/$descriptor
}

# clean_hostfile FILE: sets kept to a copy that prterun can read, which knows no HOST:COUNT.
clean_hostfile() {
    local lines number

    read_lines "$1"
    for number in "${!lines[@]}"; do
        if [[ ${lines[number]} =~ ^[[:space:]]*([^[:space:]:#]+)[[:space:]]*:[[:space:]]*([0-9]+)([[:space:]#].*)?$ ]]; then
            lines[number]="${BASH_REMATCH[1]} slots=${BASH_REMATCH[2]} ${BASH_REMATCH[3]}"
        fi
    done
    keep_lines "${lines[@]}"
}
