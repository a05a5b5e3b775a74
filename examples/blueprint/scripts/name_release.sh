#!/bin/sh
# Runs where calor does. Every run gives another name, which shows that a resumed install skips it.
set -eu
name=$(ctx deployment id)-$(od -An -N3 -tx1 /dev/urandom | tr -d ' ')
ctx instance runtime-properties name "$name"
ctx logger info "This release is $name"
