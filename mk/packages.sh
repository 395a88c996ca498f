#!/bin/sh
# packages.sh check|install GROUP...: name, or install, the Debian packages that are missing.
# It looks for the things themselves, so that what came from elsewhere counts too.
set -eu

action=$1
shift
missing=
need() {
    package=$1
    shift
    "$@" >/dev/null 2>&1 || missing="$missing $package"
}
# CC and CPPFLAGS may hold several words.
has_header() { echo "#include <$1>" | ${CC:-cc} ${CPPFLAGS:-} -E -x c -; }
has_sanitizers() { echo 'int main(void) {}' | clang -fsanitize=address,undefined -x c - -o /dev/null; }

for group; do
    case $group in
    build)
        case ${CC:-cc} in *clang*) need clang $CC --version ;; *) need gcc ${CC:-cc} --version ;; esac
        need libc6-dev has_header stdio.h
        need pkg-config command -v pkg-config
        need libyaml-dev pkg-config --exists yaml-0.1
        need libjansson-dev pkg-config --exists jansson
        need uthash-dev has_header uthash.h
        ;;
    formats)
        need libzip-dev pkg-config --exists libzip
        need libdeflate-dev pkg-config --exists libdeflate
        need libhdf5-dev pkg-config --exists hdf5
        need libjpeg-dev pkg-config --exists libjpeg
        need libpng-dev pkg-config --exists libpng
        need libzstd-dev pkg-config --exists libzstd
        ;;
    test)
        need libzstd-dev pkg-config --exists libzstd
        need libcmocka-dev pkg-config --exists cmocka
        need cmake command -v cmake
        need g++ command -v g++
        need python3 python3 -c 'import unittest'
        ;;
    venv) need python3-venv python3 -c 'import ensurepip' ;;
    python) need python3-dev has_header Python.h ;;
    lint)
        need clang-format command -v clang-format
        need clang-tidy command -v clang-tidy
        ;;
    sanitize)
        need clang command -v clang
        need libclang-rt-dev has_sanitizers
        ;;
    arm)
        need gcc-aarch64-linux-gnu command -v aarch64-linux-gnu-gcc
        need libc6-dev-arm64-cross test -e /usr/aarch64-linux-gnu/include/stdio.h
        need qemu-user command -v qemu-aarch64
        ;;
    *) echo "$0: unknown group $group" >&2 && exit 2 ;;
    esac
done
[ -n "$missing" ] || exit 0

if [ "$action" = check ] || ! command -v apt-get >/dev/null; then
    echo "Missing, by their Debian and Ubuntu names:$missing" >&2
    echo "Install them with: sudo apt-get install$missing" >&2
    exit 1
fi
sudo=
[ "$(id -u)" = 0 ] || sudo=sudo
echo "Installing missing packages with ${sudo:+sudo }apt-get:$missing"
$sudo apt-get update -qq
$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing
