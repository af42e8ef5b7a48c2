"""The secrets that the options give, and the hosts that may have them."""

import base64
from collections.abc import Callable
from dataclasses import dataclass

from sitespider.options import Options
from sitespider.policy.scope import Site
from sitespider.policy.urls import absolute, origin_of


@dataclass(frozen=True, repr=False)
class Credentials:
    """`cookies` are the lines of a cookies.txt. `site` is asked each time, since it can change."""

    options: Options
    cookies: list[str]
    site: Callable[[], Site]

    @property
    def headers(self) -> dict[str, str]:
        """The headers for the hosts that the site trusts."""
        headers = {}
        if (auth := self.options.auth) and not self.options.login:
            headers["Authorization"] = f"Basic {base64.b64encode(auth.encode()).decode()}"
        fields = (line.partition(":") for line in self.options.header)
        return headers | {name: value.strip() for name, _, value in fields}

    def may_go_to(self, url: str) -> bool:
        return (whole := absolute(url)) is not None and self.site().trusts(origin_of(whole))
