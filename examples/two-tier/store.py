"""Counts visits."""

import itertools
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer

VISITS = itertools.count(1)


class Store(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        self.send_response(200)
        self.end_headers()
        if self.path == "/visit":
            self.wfile.write(str(next(VISITS)).encode())


HTTPServer(("", int(sys.argv[1])), Store).serve_forever()
