# shellcheck shell=bash
# A temporary folder with a private copy of PostgreSQL and its throwaway clusters. It goes when the script ends.

SANDBOX=$(realpath "$(mktemp -d "${TMPDIR:-/tmp}/rollup.XXXXXX")")
BINDIR=

# The server refuses to run as root, and the clone may be closed to other users. So whatever this runs must first
# have been copied into the sandbox and handed over.
unprivileged() {
    local switch=()
    ((EUID != 0)) || switch=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
    "${switch[@]}" env --chdir="$SANDBOX" HOME="$SANDBOX" TMPDIR="$SANDBOX" LC_ALL=C.UTF-8 \
        ROLLUP_TEST_BINDIR="$BINDIR" "$@"
}

hand_over() {
    ((EUID != 0)) || chown -Rh nobody: "$SANDBOX"
}

# An interrupted test program leaves its clusters running, so this looks for all of them.
remove_sandbox() {
    local pid_file
    for pid_file in "$SANDBOX"/{data,*/data}/postmaster.pid; do
        [[ -e $pid_file ]] || continue
        unprivileged "$BINDIR/pg_ctl" stop --silent --mode=immediate --pgdata="${pid_file%/*}" || true
    done
    rm -rf "$SANDBOX"
}
trap remove_sandbox EXIT

# conda's programs ignore where they are. They hold absolute paths, with room left after each for conda to rewrite it
# as it installs them. This does the same to the copies.
relocate_programs() {
    ROOT=$1 PREFIX=$2 perl -0777 -pi -e '
        my $room = length $ENV{ROOT};
        s{(?<=\0)(\Q$ENV{PREFIX}\E/[^\0]*)\0{$room}(?=\0)}{$ENV{ROOT}$1}g' "$BINDIR"/{postgres,initdb,pg_config}
    [[ $("$BINDIR/pg_config" --sharedir) == "$1"/* ]] || die "Cannot make a private copy of the PostgreSQL in $2."
}

# copy_server ROOT: copies the server that PG_CONFIG names, without any rollup that it has, and sets BINDIR.
# PostgreSQL finds its files relative to its programs, so a copy that keeps the layout is an installation.
copy_server() {
    local root=$1 folders
    mapfile -t folders <<<"$("$PG_CONFIG" --bindir --pkglibdir --sharedir)"
    mkdir -p "$root"
    tar --create --directory=/ --exclude={bitcode,rollup.so,rollup.control,'rollup--*.sql'} "${folders[@]#/}" |
        tar --extract --directory="$root"
    BINDIR=$root${folders[0]}
    [[ $("$BINDIR/pg_config" --sharedir) == "$root"/* ]] || relocate_programs "$root" "${folders[0]%/*}"
}

# The sanitizers' runtime must be the first library of a process, and the server was not linked with it. The server
# frees nothing as it exits, so leaks are not looked for. initdb does without the runtime, which would slow it a lot.
# Freed memory is held back for a short while only, since some tests bound a backend's size.
preload_sanitizers() {
    mkdir -p "$SANDBOX/sanitizer"
    # This empty library starts the runtime first. Else the constructor of one of the server's libraries may start it
    # while holding the C library's locale lock, and the server hangs.
    cc -x c /dev/null -shared -fPIC -fsanitize=address -Wl,-z,initfirst -o "$BINDIR/first.so"
    mv "$BINDIR/postgres" "$BINDIR/postgres.plain"
    cat >"$BINDIR/postgres" <<SCRIPT
#!/bin/sh
case \$1 in --boot | --check | --single) exec "\$0.plain" "\$@" ;; esac
export LD_PRELOAD='$(c++ -print-file-name=libasan.so) $BINDIR/first.so libstdc++.so.6'
export ASAN_OPTIONS='detect_leaks=0:quarantine_size_mb=16:abort_on_error=1:log_path=$SANDBOX/sanitizer/report'
export UBSAN_OPTIONS='print_stacktrace=1:abort_on_error=1:log_path=$SANDBOX/sanitizer/report'
exec "\$0.plain" "\$@"
SCRIPT
    chmod +x "$BINDIR/postgres"
}

install_extension() {
    local root
    root=$(mktemp -d "$SANDBOX/server.XXX")
    copy_server "$root"
    install_into "$root"
    [[ ${FLAVOUR-} != sanitize ]] || preload_sanitizers
    hand_over
}

# Starts the sandbox's own cluster and points clients at it. The arguments are lines for postgresql.conf.
start_cluster() {
    local data=$SANDBOX/data
    export PGHOST=$SANDBOX PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
    quietly unprivileged "$BINDIR/initdb" --pgdata="$data" --username=postgres --auth=trust --encoding=UTF8 \
        --locale=C.UTF-8 --no-sync
    # Older minor releases lack this setting, and would not start with it.
    if grep --quiet output_plugin_libraries "$data/postgresql.conf"; then
        echo "output_plugin_libraries = 'pgoutput, test_decoding, rollup'" >>"$data/postgresql.conf"
    fi
    printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$SANDBOX'" \
        "shared_preload_libraries = 'rollup'" "max_worker_processes = 24" "timezone = 'UTC'" "$@" \
        >>"$data/postgresql.conf"
    unprivileged "$BINDIR/pg_ctl" start --silent --wait --pgdata="$data" --log="$SANDBOX/server.log" ||
        die "$(cat "$SANDBOX/server.log")"
}

stop_cluster() {
    unprivileged "$BINDIR/pg_ctl" stop --silent --mode=immediate --pgdata="$SANDBOX/data" || true
    rm -rf "$SANDBOX/data"
    unset PGHOST PGPORT PGUSER PGDATABASE
}

# From a fresh clone to a running cluster with the extension and the flights sample in it.
start_demo_cluster() {
    install_packages
    install_extension
    heading "Starting a throwaway cluster in $SANDBOX, with the flights that left New York in January 2013"
    start_cluster "cluster_name = 'rollup demo'" "wal_level = logical"
    "$BINDIR/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=on --file=demo/load.sql
}
