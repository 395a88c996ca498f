#!/bin/sh
# sysroot.sh FOLDER ARCHITECTURE PACKAGE...: unpack Debian packages of another architecture into
# FOLDER. apt keeps its lists there too, so the system's own packages are left alone.
set -eu

mkdir -p "$1/apt/lists/partial"
cd "$1/apt"
architecture=$2
shift 2
apt() {
    apt-get -qq -o Dir::State::Lists="$PWD/lists" -o Dir::Cache="$PWD" -o APT::Sandbox::User=root \
        -o APT::Architecture="$architecture" -o APT::Architectures="$architecture" "$@"
}
apt update
apt download "$@"
for package in *.deb; do dpkg-deb --extract "$package" ..; done
cd .. && rm -r apt
