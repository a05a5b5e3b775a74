"""The agent in a root that holds nothing else, which it finds its server from by name."""

import json
import shutil
import socket
import socketserver
import ssl
import subprocess
import tempfile
import threading
import unittest
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from harness import CALOR

NAME = "calor.test"


class Metadata(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        body = json.dumps({"deployments": [{"id": "a", "group": "json-file", "config": {"/proof": 1}}]}).encode()
        self.send_response_only(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


class Names(socketserver.BaseRequestHandler):
    """A DNS server to which every name is 127.0.0.1."""

    def handle(self) -> None:
        query, channel = self.request
        question = query[12 : query.index(0, 12) + 5]
        wants_ipv4 = question.endswith(b"\0\1\0\1")
        header = query[:2] + bytes([0x81, 0x80, 0, 1, 0, wants_ipv4, 0, 0, 0, 0])
        record = b"\xc0\x0c\0\1\0\1\0\0\0\0\0\4" + socket.inet_aton("127.0.0.1")
        channel.sendto(header + question + record * wants_ipv4, self.client_address)


class EmptyRoot(unittest.TestCase):
    def setUp(self) -> None:
        self.root = Path(self.enterContext(tempfile.TemporaryDirectory()))
        (self.root / "etc").mkdir()
        shutil.copy(CALOR.with_name("calor-agent"), self.root)
        self.server = HTTPServer(("127.0.0.1", 0), Metadata)

    def test_the_hosts_file_whatever_nsswitch_says(self) -> None:
        (self.root / "etc/hosts").write_text(f"127.0.0.1 {NAME}\n")
        (self.root / "etc/nsswitch.conf").write_text("hosts: myhostname resolve\n")
        self.serve(self.server)
        self.assertTrue(self.deploys("http"))

    def test_dns_and_tls(self) -> None:
        (self.root / "etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
        key, certificate = self.root / "key.pem", self.root / "certificate.pem"
        make = f"openssl req -x509 -nodes -subj /CN={NAME} -addext subjectAltName=DNS:{NAME}".split()
        make += ["-addext", "basicConstraints=CA:FALSE", "-keyout", str(key), "-out", str(certificate)]
        subprocess.run(make, check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(certificate, key)
        self.server.socket = tls.wrap_socket(self.server.socket, server_side=True)
        self.serve(self.server)
        self.serve(socketserver.UDPServer(("127.0.0.1", 53), Names))
        self.assertFalse(self.deploys("https"))
        (self.root / "etc/ssl/certs").mkdir(parents=True)
        certificate.rename(self.root / "etc/ssl/certs/ca-certificates.crt")
        self.assertTrue(self.deploys("https"))

    def serve(self, server: socketserver.BaseServer) -> None:
        threading.Thread(target=self.enterContext(server).serve_forever).start()
        self.addCleanup(server.shutdown)

    def deploys(self, scheme: str) -> bool:
        agent = ["/calor-agent", "--once", f"--url={scheme}://{NAME}:{self.server.server_port}/"]
        run = subprocess.run(["/usr/sbin/chroot", str(self.root), *agent], env={}, check=False)
        return run.returncode == 0 and (self.root / "proof").read_text() == "1\n"
