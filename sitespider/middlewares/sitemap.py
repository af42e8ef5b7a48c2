"""Keeping our guess at a sitemap from looking like a failure to a user's code."""

from scrapy import Request
from scrapy.http import Response

from sitespider.frontier.task import Task
from sitespider.integration import meta
from sitespider.parse.sitemap import DEFAULT_PATH


class MissingSitemapMiddleware:
    """Passes a missing `/sitemap.xml` on as an empty one, so no monitor or ban policy counts it."""

    def process_response(self, request: Request, response: Response) -> Response:
        task: Task | None = request.meta.get(meta.TASK)
        is_guess = task and task.claim.kind == "sitemap" and task.claim.url.endswith(DEFAULT_PATH)
        if is_guess and response.status in (404, 410):
            return Response(response.url, body=b"<urlset/>", flags=["missing"])
        return response
