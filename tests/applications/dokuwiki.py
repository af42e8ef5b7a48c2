"""Debian's DokuWiki in a folder of a test's own, served in a network namespace of its own."""

import gzip
import os
import shutil
import subprocess

from tests.support.programs import require, require_file
from tests.support.server import words
from tests.support.shell import wait_for

URL = "http://127.0.0.1:8000"
PASSWORD = "a long password"
PAGES = ("start", "oak", "ash", "trees:elm", "members:minutes")

_PRINT_HASH = f"echo password_hash('{PASSWORD}', PASSWORD_BCRYPT);"
_DATA = "attic cache index locks log media media_attic media_meta meta pages tmp"
_ITS_OWN = shutil.ignore_patterns("*.auth.php", "local.php")
# Seconds since 1970.
_REVISIONS = (1_700_000_000, 1_700_000_100)


class DokuWiki:
    """Each page has an older revision, which an administrator is offered a link to restore."""

    def __init__(self, folder):
        self._php, self._folder = require("php"), folder
        self._install(require_file("/usr/share/dokuwiki/doku.php").parent)
        for name in PAGES:
            self._save(name)
        serve = f"ip link set lo up && exec {self._php} -S 127.0.0.1:8000 -t www"
        require("ip", "/usr/sbin", "/sbin")
        with (folder / "log").open("w") as log:
            command = [require("unshare"), "--map-root-user", "--net", "sh", "-c", serve]
            self._server = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)
        wait_for(lambda: "started" in self.log() or self._server.poll() is not None)
        assert self._server.poll() is None, self.log()
        # The start of a command that is to reach it.
        self.enter = [require("nsenter"), f"--target={self._server.pid}", "--user", "--net"]
        self.enter.append("--preserve-credentials")

    def log(self):
        return (self._folder / "log").read_text()

    def state(self):
        """Its pages, their revisions and their locks."""
        data = self._folder / "data"
        files = [file for name in ("pages", "attic", "locks") for file in (data / name).rglob("*")]
        return {file: file.read_bytes() for file in files if file.is_file()}

    def stop(self):
        self._server.kill()
        self._server.wait()

    def _install(self, package):
        folder = self._folder
        shutil.copytree(package, folder / "www", ignore_dangling_symlinks=True)
        shutil.copytree("/etc/dokuwiki", conf := folder / "conf", ignore=_ITS_OWN)
        for name in _DATA.split():
            (folder / "data" / name).mkdir(parents=True)
        (folder / "www/inc/preload.php").write_text(f"<?php define('DOKU_CONF', '{conf}/');")
        settings = {
            "savedir": folder / "data", "useacl": 1, "superuser": "@admin", "updatecheck": 0,
            "dnslookups": 0, "indexdelay": 0,
        }  # fmt: skip
        lines = (f"$conf['{name}'] = '{value}';" for name, value in settings.items())
        (conf / "local.php").write_text(f"<?php {' '.join(lines)}")
        hashed = subprocess.check_output([self._php, "-r", _PRINT_HASH], text=True)
        (conf / "users.auth.php").write_text(f"ann:{hashed}:Ann:ann@a.example:admin,user\n")
        (conf / "acl.auth.php").write_text("*\t@ALL\t1\nmembers:*\t@ALL\t0\n")

    def _save(self, name):
        def file(folder, outcome):
            path = self._folder / "data" / folder / f"{name.replace(':', '/')}.{outcome}"
            path.parent.mkdir(exist_ok=True)
            return path

        links = " ".join(f"[[:{other}]]" for other in PAGES)
        for time in _REVISIONS:
            text = f"====== {name} ======\n{words((name, time))}\n\n{links}"
            file("attic", f"{time}.txt.gz").write_bytes(gzip.compress(text.encode()))
            file("pages", "txt").write_text(text)
            os.utime(file("pages", "txt"), (time, time))
        changes = (f"{time}\t127.0.0.1\tE\t{name}\tann\t\t\t1\n" for time in _REVISIONS)
        file("meta", "changes").write_text("".join(changes))
