"""A site behind a login form."""

from itertools import count
from urllib.parse import parse_qsl

from tests.support.server import moved, tree

SIZE = 150
FORM = (
    "<title>Log in</title><form method=post action=/login><input type=hidden name=csrf value=t1>"
    "<input name=user><input type=password name=pass></form>"
)
CREDENTIALS = "a:b:c"


class App:
    """A session lasts for `life` requests, or until `/exit` is asked for."""

    def __init__(self, serve, life=10**6):
        self.pages, self.life, self.sessions = tree(SIZE), life, {}
        self.site = serve({"*": self.answer})
        self.numbers = count()

    @property
    def posts(self):
        return [asked for asked in self.site.log if asked.method == "POST"]

    def answer(self, asked):
        path = asked.path.partition("?")[0]
        if asked.method == "POST":
            if dict(parse_qsl(asked.body.decode())) != {"csrf": "t1", "user": "a", "pass": "b:c"}:
                return FORM
            self.sessions[cookie := f"s={next(self.numbers)}"] = self.life
            return moved("/", Set_Cookie=cookie)
        if path == "/login":
            return FORM
        if self.sessions.get(cookie := asked.headers.get("cookie"), 0) <= 0:
            return moved(f"/login?next={path}")
        self.sessions[cookie] -= self.life if path == "/exit" else 1
        return moved("/") if path == "/exit" else self.pages.get(path)
