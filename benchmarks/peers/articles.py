"""What a Scrapy user writes around a crawl: a callback's selectors, and one pipeline."""

SETTINGS = {"ITEM_PIPELINES": {"articles.TidyPipeline": 300}}


def article_in(response):
    return {
        "url": response.url,
        "title": response.css("title::text").get(""),
        "heading": response.css("h1::text").get(""),
        "description": response.css("meta[name=description]::attr(content)").get(""),
    }


class TidyPipeline:
    def process_item(self, item):
        if isinstance(item, dict):
            return {name: " ".join(value.split()) for name, value in item.items()}
        return item
