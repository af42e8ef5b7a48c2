"""A subclass's items, state and requests come back from the database as they went in."""

from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import scrapy
from hypothesis import given
from hypothesis import strategies as st
from scrapy.utils.request import RequestFingerprinter

from sitespider.integration.serialize import dumps, loads
from sitespider.integration.user_requests import RequestCodec
from sitespider.policy.admission import Role

URL = "https://a.example/"

keys = st.text(max_size=3) | st.just("$type") | st.integers() | st.binary(max_size=3)
scalars = keys | st.none() | st.booleans() | st.dates() | st.datetimes() | st.decimals(-9, 9)
values = st.recursive(
    scalars | st.sets(keys) | st.frozensets(keys),
    lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(keys, inner),
    max_leaves=8,
)


@dataclass
class Product:
    name: str


class Offer(scrapy.Item):
    product = scrapy.Field()


class Shop(scrapy.Spider):
    name = "shop"
    crawler = SimpleNamespace(request_fingerprinter=RequestFingerprinter())

    def parse_product(self, response):
        pass


def codec_for(spider):
    return RequestCodec(spider, page_hook=print)


@given(values)
def test_a_value_round_trips_with_its_types(value):
    restored = loads(dumps(value))
    assert (restored, type(restored)) == (value, type(value))


def test_items_keep_their_classes():
    offer = loads(dumps(Offer(product=Product("rye"))))
    assert (type(offer), offer["product"]) == (Offer, Product("rye"))


@pytest.mark.parametrize("change", [("Product", "Gone"), ('"name"', '"title"')])
def test_an_item_whose_class_has_changed_comes_back_as_its_fields(change):
    assert list(loads(dumps(Product("rye")).replace(*change)).values()) == ["rye"]


def test_a_stored_name_calls_nothing_but_an_item_class():
    assert loads('{"$type": "os:getenv", "value": {"key": "PATH"}}') == {"key": "PATH"}


def test_any_other_value_is_refused_or_becomes_text():
    with pytest.raises(TypeError):
        dumps([range(2)])
    assert loads(dumps([range(2)], or_as_text=True)) == ["range(0, 2)"]


def test_a_request_that_cannot_be_stored_lasts_until_the_process_ends(caplog):
    codec, request = codec_for(Shop()), scrapy.Request(URL, lambda response: None)
    stored = codec.encode(request, None, Role.PAGE, is_repeat=False).serialized
    assert "will lose its callback" in caplog.text
    assert codec_for(Shop()).decode(stored, URL).callback is None
    assert codec.decode(stored, URL).callback is request.callback


def test_a_request_whose_callback_is_gone_is_still_fetched(caplog):
    shop = Shop()
    request = scrapy.Request(URL, shop.parse_product)
    stored = codec_for(shop).encode(request, None, Role.PAGE, is_repeat=False).serialized
    assert codec_for(scrapy.Spider("other")).decode(stored, URL).url == URL
    assert "without its callback" in caplog.text
