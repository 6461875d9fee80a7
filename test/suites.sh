# shellcheck shell=bash
# Runs suites of tests, and counts their results. Each suite leaves a log in $logs.

: "${logs:?}"
export SKIFF_SIM_NO_MEMLOCK=y # the tests of that limit set their own
export GTEST_COLOR=no # prterun gives its ranks a terminal

# The suites of test/bin/rc that are not for each kind of device, as a filter.
rc_filter() {
    case $1 in
    connectx) echo '-OwnReceives.*:NoMlx5.*' ;;
    rxe) echo '-Direct.*:OwnReceives.*:Partitions.*' ;;
    minimal) echo '-Direct.*:*SharedReceives.*' ;;
    iwarp) echo '-Atomics.*:Direct.*:*SharedReceives.*:Partitions.*:*Routing.*:Handshakes.*' ;;
    qedr) echo '-Direct.*:OwnReceives.*:Partitions.*:*Routing.*:Handshakes.*' ;;
    siw) echo "$(rc_filter iwarp):*CallerNeverProgresses" ;; # it may overlook a lone first message
    *) echo '-Direct.*:OwnReceives.*' ;;
    esac
}

# suite NAME COMMAND...: the command prints as Google Test does, and has $time_limit seconds.
suite() {
    local name=$1 log=$logs/$1.log started=$SECONDS status=0
    shift

    mkdir -p "$logs"
    timeout -k 10 "${time_limit-1700}" "$@" >"$log" 2>&1 </dev/null || status=$?
    if [ "$(count FAILED "$log")" -eq 0 ]; then
        if [ $status -ne 0 ]; then
            echo "[  FAILED  ] $name ended with status $status (0 ms)" >>"$log"
        elif [ "$(count OK "$log")" -eq 0 ]; then
            echo "[  FAILED  ] $name ran no test (0 ms)" >>"$log"
        fi
    fi
    if [ "$(count FAILED "$log")" -ne 0 ]; then
        grep -av '^\[ *\(OK\|-*\) *\]' "$log" | tail -n 150
    fi
    printf '%-28s %4d ok, %d not, in %d s\n' "$name" "$(count OK "$log")" "$(count FAILED "$log")" \
        $((SECONDS - started))
}

# check NAME COMMAND...: a suite of one test, which passes if the command does.
check() {
    # shellcheck disable=SC2016 # for the inner shell
    suite "$1" bash -c '"$@" && echo "[       OK ] $0 (0 ms)"' "$@"
}

# count RESULT LOG...
count() {
    local result=$1
    shift
    cat "$@" | grep -ac "^\[ *$result *\] .* ([0-9]* ms)" || true
}

summary() {
    local failed skipped

    failed=$(count FAILED "$logs"/*.log)
    skipped=$(count SKIPPED "$logs"/*.log)
    printf '%d passed, %d failed' "$(count OK "$logs"/*.log)" "$failed"
    [ "$skipped" -eq 0 ] && echo || echo ", $skipped skipped"
    [ "$failed" -eq 0 ]
}
