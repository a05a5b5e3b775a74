"""Greets each visitor with a number from the store."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.request import urlopen

STORE = f"http://{sys.argv[2]}:7000"


class Web(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        is_visit = self.path != "/health"
        with urlopen(f"{STORE}/visit" if is_visit else f"{STORE}/health", timeout=5) as answer:
            number = answer.read().decode()
        self.send_response(200)
        self.end_headers()
        if is_visit:
            self.wfile.write(f"You are visitor {number}.\n".encode())


HTTPServer(("", int(sys.argv[1])), Web).serve_forever()
