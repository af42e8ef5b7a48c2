"""Scrapy's CSV and XML feed exporters, with crawled text escaped."""

import re
from collections.abc import Mapping
from typing import Any

from scrapy.exporters import CsvItemExporter, XmlItemExporter

from sitespider.text import escape_formula

_NOT_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class CsvExporter(CsvItemExporter):
    """Writes CSV in which no cell is a spreadsheet formula."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        return escape_formula(super().serialize_field(field, name, value))


class XmlExporter(XmlItemExporter):
    """Writes XML without the characters that it forbids. None becomes an empty element."""

    def serialize_field(self, field: Mapping[str, Any], name: str, value: Any) -> Any:
        value = super().serialize_field(field, name, value)
        if isinstance(value, str):
            return _NOT_XML.sub("\ufffd", value)
        return "" if value is None else value
