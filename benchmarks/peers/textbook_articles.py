"""The textbook spider, with the callback and the pipeline of `articles`."""

import articles
import textbook


class TextbookArticles(textbook.Textbook):
    custom_settings = articles.SETTINGS

    def parse_item(self, response):
        yield articles.article_in(response)
