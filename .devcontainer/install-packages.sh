#!/usr/bin/env bash
# Installs Debian's bubblewrap, compilers and database servers, less what is there. The image and CI both run this.
set -euo pipefail

# Each package, after the program that shows it to be there. tests/missing_programs.py reads this list too.
wanted=(
    bwrap:bubblewrap
    make:make
    git:git
    unshare:util-linux
    mount:mount
    gcc:gcc
    g++:g++
    javac:default-jdk-headless
    fpc:fp-compiler
    php:php-cli
    node:nodejs
    go:golang-go
    rustc:rustc
    chromium:chromium
    pg_ctlcluster:postgresql
    mariadb-install-db:mariadb-server-core
    my_print_defaults:mariadb-client-core
)

missing=()
for pair in "${wanted[@]}"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair#*:}")
done
if ((${#missing[@]} == 0)); then
    exit 0
fi
if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here. Install your system's equivalents of: ${missing[*]}" >&2
    exit 1
fi

apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300)
if ((EUID != 0)); then
    apt=(sudo "${apt[@]}")
fi
"${apt[@]}" update
"${apt[@]}" install --yes --no-install-recommends "${missing[@]}"
