#!/bin/sh
# Runs on the server. When an input changes it runs again, so it starts no second process.
set -eu
mkdir -p site
echo "${greeting:?} from ${release:?}" >site/index.html
if ! kill -0 "$(ctx instance runtime-properties pid 2>/dev/null)" 2>/dev/null; then
    nohup python3 -m http.server --directory site "$(ctx node properties port)" >/dev/null 2>&1 &
    ctx instance runtime-properties pid "@$!"
fi
