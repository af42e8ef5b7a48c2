"""The command that runs each crawler. A peer is installed into the cache when first needed."""

import subprocess
import sys
from pathlib import Path

from benchmarks.measure import CACHE, SCRAPY, SITESPIDER

PEERS = Path(__file__).parent / "peers"
_CRAWLEE = "crawlee[parsel,playwright]==1.11.*"
_SPIDER_RS = ("@spider-rs/spider-rs@0.0.157", "@spider-rs/spider-rs-linux-x64-gnu@0.0.157")
_AS_A_PROJECT = ["-L", "INFO", "-s", "ROBOTSTXT_OBEY=1", "-O", "items.jsonl"]
_NOT_PAGES = r"\.(png|svg|gif|jpg|css|js|zip|txt|py)($|\?)"


def crawlee_python() -> Path:
    folder = CACHE / "crawlee"
    if not (folder / "whole").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", "-q", _CRAWLEE], check=True)
        (folder / "whole").touch()
    return folder / "bin/python"


def _spider_rs() -> Path:
    folder = CACHE / "spider-rs"
    if not (folder / "node_modules").exists():
        subprocess.run(["npm", "install", "--silent", "--prefix", folder, *_SPIDER_RS], check=True)
    return folder


def command_for(crawler: str, url: str, ca_file: Path | None = None) -> list[object]:
    """`sitespider-N` has N workers."""
    trust = ["env", f"SSL_CERT_FILE={ca_file}"] if ca_file else []
    match crawler.partition("-"):
        case "sitespider", _, workers:
            return [*trust, SITESPIDER, "crawl", url, *(["--workers", workers] if workers else [])]
        case "textbook" | "textbook_articles", _, _:
            spider = PEERS / f"{crawler}.py"
            return [SCRAPY, "runspider", spider, "-a", f"url={url}", *_AS_A_PROJECT]
        case "subclass", _, _:
            spider = PEERS / "subclass.py"
            return [*trust, SCRAPY, "runspider", spider, "-a", f"start_url={url}", *_AS_A_PROJECT]
        case "crawlee", _, _:
            return [*trust, crawlee_python(), PEERS / "crawlee_parsel.py", url]
        case "spider", _, "rs":
            return [*trust, "node", PEERS / "spider_rs.js", _spider_rs(), url]
        case "wget" | "wget2", _, _:
            flags = ["-q", "-r", "-l", "inf", "--no-check-certificate"]
            return [crawler, *flags, "--reject-regex", _NOT_PAGES, url]
    sys.exit(f"There is no crawler '{crawler}'.")
