"""Our spider, with the callback and the pipeline of `articles`."""

import articles

from sitespider.spiders.site import SiteSpider


class Subclass(SiteSpider):
    name = "subclass"
    custom_settings = articles.SETTINGS
    feed_rows = False

    def parse_page(self, response):
        yield articles.article_in(response)
