"""Proxies and a plain relay on loopback, which forward only to the site that they are given."""

import base64
import select
import socket
import socketserver
import threading
from contextlib import suppress


class Relay(socketserver.ThreadingTCPServer):
    """Forwards each connection to `site`. `logins` has those that clients of a proxy have given."""

    daemon_threads = True

    def __init__(self, site):
        super().__init__(("127.0.0.1", 0), None)
        self.host = f"127.0.0.1:{self.server_address[1]}"
        self.logins = []
        self._target = site.host.rpartition(":")[0], site.port
        self._open, self._dropped = [], set()
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def drop_connections(self):
        """Pass nothing more on the open connections, and leave them open, as a NAT router may."""
        self._dropped.update(self._open)

    def greet(self, client):
        """Speak the proxy's protocol, up to where the tunnel begins."""

    def finish_request(self, client, address):
        with suppress(OSError), socket.create_connection(self._target) as server:
            self.greet(client)
            self._open.append(client)
            other_end = {client: server, server: client}
            while data := (end := select.select(list(other_end), [], [])[0][0]).recv(65536):
                if client not in self._dropped:
                    other_end[end].sendall(data)


class ConnectProxy(Relay):
    def greet(self, client):
        with client.makefile("rb", buffering=0) as head:
            while line := head.readline().strip():
                if line.lower().startswith(b"proxy-authorization:"):
                    self.logins.append(base64.b64decode(line.split()[-1]).decode())
        client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")


class SocksProxy(Relay):
    """SOCKS 5 with a login: RFC 1928 and RFC 1929."""

    def greet(self, client):
        def read(count):
            return client.recv(count, socket.MSG_WAITALL)

        def read_counted():
            return read(read(1)[0])

        read(1)
        read_counted()
        client.sendall(b"\x05\x02")
        read(1)
        self.logins.append(f"{read_counted().decode()}:{read_counted().decode()}")
        client.sendall(b"\x01\x00")
        is_name = read(4)[3] == 3
        read((read(1)[0] if is_name else 4) + 2)
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))
