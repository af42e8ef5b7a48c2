"""Saving the pages of a real WordPress, with its block theme and generated posts.

It needs Debian's wordpress, wordpress-theme-twentytwentytwo, php-cli, php-mysql and mariadb-server.
"""

import getpass
import json
import random
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmarks.blog import paragraphs, title_of
from benchmarks.measure import SITESPIDER
from benchmarks.nginx import PORT
from sitespider.store.catalog import Catalog

_POSTS = 1000
_ORIGIN = f"http://127.0.0.1:{PORT}"
_CONFIG = """<?php
define('DB_NAME', 'test'); define('DB_USER', 'root'); define('DB_PASSWORD', '');
define('DB_HOST', 'localhost:{socket}'); define('WP_DEFAULT_THEME', 'twentytwentytwo');
define('WP_HOME', '{origin}'); define('WP_SITEURL', '{origin}');
define('WP_HTTP_BLOCK_EXTERNAL', true); define('DISABLE_WP_CRON', true);
$table_prefix = 'wp_';
require_once ABSPATH . 'wp-settings.php';
"""
_INSTALL = """<?php
define('WP_INSTALLING', true);
function wp_mail() {}
require 'wp-load.php';
require 'wp-admin/includes/upgrade.php';
wp_install('A magazine', 'editor', 'editor@example.com', true);
update_option('permalink_structure', '/%year%/%postname%/');
update_option('rewrite_rules', '');
"""
_ADD_POSTS = """<?php
require 'wp-load.php';
foreach (json_decode(file_get_contents('php://stdin'), true) as $post) {
    wp_set_object_terms(wp_insert_post($post), $post['tags'], 'post_tag');
}
"""


def save_pages(root: Path) -> None:
    """Crawl a new WordPress, and write each page to `root` as its folder's index.html."""
    with tempfile.TemporaryDirectory() as name, _running(Path(name)):
        db = str(Path(name, "crawl.db"))
        subprocess.run([SITESPIDER, "crawl", _ORIGIN, "--db", db], check=True, capture_output=True)
        with closing(Catalog().open(db)) as crawl:
            for _, url, _, body in crawl.bodies():
                if url.endswith("/") and "?" not in url:
                    folder = root / url.removeprefix(f"{_ORIGIN}/")
                    folder.mkdir(parents=True, exist_ok=True)
                    (folder / "index.html").write_bytes(body)


@contextmanager
def _running(folder: Path) -> Iterator[None]:
    site, socket = folder / "site", folder / "socket"
    shutil.copytree("/usr/share/wordpress", site, ignore_dangling_symlinks=True)
    (site / "wp-config.php").write_text(_CONFIG.format(socket=socket, origin=_ORIGIN))
    where = ["--no-defaults", f"--datadir={folder}/data", f"--user={getpass.getuser()}"]
    install = ["mariadb-install-db", *where, "--auth-root-authentication-method=normal"]
    subprocess.run(install, check=True, capture_output=True)
    database = ["/usr/sbin/mariadbd", *where, f"--socket={socket}", "--skip-networking"]
    with _in_background([*database, "--innodb-flush-log-at-trx-commit=0"]) as server:
        while not socket.exists() and server.poll() is None:
            time.sleep(0.1)
        for script in (_INSTALL, _ADD_POSTS):
            (site / "step.php").write_text(script)
            posts = json.dumps(list(map(_post, range(_POSTS)))).encode()
            subprocess.run(["php", "step.php"], cwd=site, input=posts, check=True)
        with _in_background(["php", "-S", f"127.0.0.1:{PORT}", "-t", str(site)]):
            time.sleep(1)
            yield


@contextmanager
def _in_background(command: list[str]) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


def _post(number: int) -> dict[str, object]:
    pick = random.Random(number)
    blocks = [
        f"<!-- wp:paragraph -->{paragraph}<!-- /wp:paragraph -->"
        for paragraph in pick.choices(paragraphs(), k=pick.randint(3, 15))
    ]
    return {
        "post_title": title_of(number),
        "post_content": "".join(blocks) + '<!-- wp:latest-posts {"postsToShow":10} /-->',
        "post_status": "publish",
        "post_author": 1,
        "post_date": time.strftime("%Y-%m-%d", time.gmtime(1.5e9 + number * 86_400)),
        "comment_status": "closed",
        "tags": [title_of(tag).split()[0] for tag in pick.sample(range(60), 3)],
    }
