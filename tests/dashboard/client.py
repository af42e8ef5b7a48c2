"""A running `sitespider serve`, and a plain HTTP client for it."""

import json
import os
import time
from contextlib import closing, suppress
from dataclasses import dataclass
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlencode, urlsplit

import psutil
from selectolax.lexbor import LexborHTMLParser

from tests.support.shell import WAIT_TIMEOUT, wait_for

# Polling any faster takes processor time from the crawl that is being waited for.
_POLL_INTERVAL = 0.05


@dataclass
class Reply:
    status: int
    headers: HTTPMessage
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    def select(self, selector):
        return LexborHTMLParser(self.text).css(selector)

    def texts(self, selector):
        return [" ".join(node.text().split()) for node in self.select(selector)]


class Dashboard:
    def __init__(self, shell, *flags):
        self.process = shell.start("sitespider", "serve", "--port", "0", *flags)
        out = self.process._files[0].fileno()
        wait_for(lambda: b"\n" in os.pread(out, 999, 0) or self.process.poll(), "the address")
        self.address = os.pread(out, 999, 0).decode().strip()
        assert self.address, self.process.finish(None).err
        self.port = urlsplit(self.address).port
        self.origin = f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=WAIT_TIMEOUT)) as connection:
            connection.request(method, path, body, headers or {})
            reply = connection.getresponse()
            return Reply(reply.status, reply.headers, reply.read().decode())

    def get(self, path, headers=None, **query):
        """Send a GET, and repeat it while the status is 202."""
        address = f"{path}?{urlencode(query)}" if query else path
        while (reply := self.request("GET", address, None, headers)).status == 202:
            time.sleep(_POLL_INTERVAL)
        return reply

    def api(self, path, **query):
        reply = self.get(f"/api/{path}", **query)
        assert reply.status == 200, reply.text
        return reply.json

    def post(self, path, **options):
        headers = {"Content-Type": "application/json"}
        return self.request("POST", f"/api/{path}", json.dumps(options), headers)

    def submit(self, path, **fields):
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Origin": self.origin}
        return self.request("POST", path, urlencode(fields), headers)

    def start(self, site, **options):
        reply = self.post("crawls", start_url=getattr(site, "url", site), **options)
        assert reply.status == 202, reply.text
        return reply.json["key"]

    def wait_until(self, key, state):
        def reached():
            status = self.api(f"crawls/{key}")
            assert state == "failed" or status["state"] != "failed", status
            if status["state"] == state:
                return status
            time.sleep(_POLL_INTERVAL)
            return None

        return wait_for(reached, f"the crawl to be {state}")

    def wait_for_redirect(self, path):
        return wait_for(lambda: self.get(path).headers["Location"], "a redirect")

    def crawl_processes(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        with suppress(psutil.NoSuchProcess):
            for process in self.crawl_processes():
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.terminate()
        self.process.finish(None)
