#!/bin/sh
# Prints the number of each `ctx` call while an operation runs in the folder $1, and then tidies up.
# If its input ends without a word, calor has gone or given up, and the operation is stopped.
cd "$1" || exit 1
cat 0<>requests &
relay=$!
if ! read -r _ && [ -s pid ]; then
    kill -s TERM -- "-$(cat pid)" 2>/dev/null
fi
kill "$relay"
for reply in reply.*; do
    # Opening it releases whoever still waits at either end.
    [ -p "$reply" ] && : 0<>"$reply"
done
cd .. && rm -rf "$1"
