# shellcheck shell=bash
# Where the project is, what it needs, and how its C++ tests are configured. Every script sources this first.

cd "$(dirname "${BASH_SOURCE[0]}")/../.." || exit

# The caller's connection settings must not lead a client to a cluster of theirs.
for variable in "${!PG@}"; do
    [[ $variable == PG_CONFIG ]] || unset "$variable"
done
# The scripts run make afresh, not as a part of the make that called them.
unset MAKEFLAGS MFLAGS MAKELEVEL

export PG_CONFIG=${PG_CONFIG:-pg_config}
JOBS=${JOBS:-$(nproc)}
CMAKE_BUILD=${CMAKE_BUILD:-build/cmake}
# shellcheck disable=SC2034  # for the scripts that source this
TEST_PACKAGES=(cmake libpq-dev libgtest-dev)

heading() { printf '\n== %s\n' "$*"; }

die() {
    echo "$*" >&2
    exit 1
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || die "$output"
}

# The major version of the Debian server that PG_CONFIG stands for, installed or not. Nothing for any other server.
debian_version() {
    local path
    path=$(command -v "$PG_CONFIG") || path=$PG_CONFIG
    if [[ $path =~ ^/usr/lib/postgresql/([0-9]+)/bin/pg_config$ ]]; then
        echo "${BASH_REMATCH[1]}"
    elif [[ $path =~ ^((/usr)?/bin/)?pg_config$ ]]; then
        if [[ $("$path" --version 2>/dev/null) =~ ^PostgreSQL\ ([0-9]+) ]]; then
            echo "${BASH_REMATCH[1]}"
        else
            echo 15
        fi
    fi
}

# Installs what building and running the extension needs, and the given packages.
install_packages() {
    local packages=(g++ make libboost-dev libfmt-dev "$@") version
    version=$(debian_version)
    if [[ $version ]]; then
        packages+=("postgresql-$version" "postgresql-server-dev-$version")
    elif ! command -v "$PG_CONFIG" >/dev/null; then
        die "PG_CONFIG names \"$PG_CONFIG\", which does not exist."
    fi
    # apt fails, rather than waits, if another of these scripts is using it.
    flock scripts/install-packages scripts/install-packages "${packages[@]}"
}

# install_into ROOT: builds the extension of the current folder, and installs it with that DESTDIR. Several scripts
# may do so at once: they take turns at one build's objects, and at the rollup.so that all builds share.
install_into() {
    local build
    build=$("$PG_CONFIG" --version)${FLAVOUR:+, $FLAVOUR}
    heading "Building for $build"
    mkdir -p build/locks
    flock "build/locks/${build//[^[:alnum:]]/_}" make --silent --jobs="$JOBS" objects PG_CONFIG="$PG_CONFIG" || exit
    quietly flock build/locks/link make install PG_CONFIG="$PG_CONFIG" DESTDIR="$1"
}

configure_cmake() {
    quietly cmake -S . -B "$CMAKE_BUILD" -DSERVER_INCLUDE_DIR="$("$PG_CONFIG" --includedir-server)"
}

# python_environment GROUP ARGUMENT...: installs the package, that dependency group of its pyproject.toml and whatever
# the arguments name into build/python-GROUP. The groups are apart because mypy and dbt disagree about a dependency.
python_environment() {
    local folder=build/python-$1
    install_packages python3-venv
    if [[ ! -x $folder/bin/uv ]]; then
        quietly python3 -m venv "$folder"
        quietly "$folder/bin/pip" install uv
    fi
    quietly "$folder/bin/uv" pip install --system-certs --python "$folder" \
        --editable './python[sqlalchemy,django]' --group "python/pyproject.toml:$1" "${@:2}"
}

# PGXN wants three numbers, where rollup.control has two.
distribution_version() {
    local version extension
    version=$(perl -MJSON::PP -0777 -ne 'print decode_json($_)->{version}' META.json) || exit
    extension=$(sed -n "s/^default_version = '\(.*\)'/\1/p" rollup.control)
    [[ $version == "$extension".* ]] || die "META.json has version $version, but rollup.control has $extension."
    echo "$version"
}
