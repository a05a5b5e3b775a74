#!/bin/sh
set -eu
ctx logger info "Reviewing ${release:?}"
sleep "${review_seconds:?}"
ctx instance runtime-properties text "$release is at ${url:?}"
