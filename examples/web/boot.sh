#!/bin/sh
# Serves one page, with only what a CirrOS image has.
cat > /tmp/page <<'PAGE'
HTTP/1.0 200 OK

@GREETING@
PAGE
while true; do nc -l -p 80 < /tmp/page; done &
