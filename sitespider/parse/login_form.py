"""Finds a page's login form, and fills it in as a browser would."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from sitespider.parse.document import Document
from sitespider.parse.html import read_page
from sitespider.policy import urls

_BUTTONS = frozenset({"submit", "image"})
_NOT_TEXT = _BUTTONS | {"hidden", "password", "checkbox", "radio", "button", "reset", "file"}
# A form with more text fields than this registers an account.
_MAX_TEXT_FIELDS = 3
# Buttons may nest, and each then has the text of the rest.
_MAX_FORMS = 20
_REGISTERS = re.compile(r"regist|sign[ _-]?up|create|join|change|reset", re.IGNORECASE)
_LOGS_IN = re.compile(r"log[ _-]?[io]n|sign[ _-]?in|current-password", re.IGNORECASE)
_USER_FIELD_NAME = re.compile(r"user|login|mail|account", re.IGNORECASE)


@dataclass(frozen=True)
class LoginForm:
    """A form with one password field. `action` is None unless it is an http(s) URL."""

    action: str | None
    is_posted: bool
    encoding: str
    controls: list[LexborNode]

    @property
    def password_name(self) -> str | None:
        return _password_in(self.controls).attributes.get("name")

    def body(self, user: str, password: str) -> bytes:
        """Return the form's data, URL-encoded, keeping hidden fields and defaults."""
        password_field = _password_in(self.controls)
        preceding = self.controls[: self.controls.index(password_field)]
        texts = [each for each in preceding if _is_text(each) and each.attributes.get("name")]
        user_fields = sorted(texts, key=_user_field_rank)[-1:]
        typed = {password_field.mem_id: password} | {each.mem_id: user for each in user_fields}
        # Enter presses the first button.
        button = next((each for each in self.controls if _type_of(each) in _BUTTONS), None)
        fields = [
            (name, value)
            for control in self.controls
            if (name := control.attributes.get("name"))
            and (_type_of(control) not in _BUTTONS or control is button)
            and (value := typed.get(control.mem_id, _value_of(control))) is not None
        ]
        return urlencode(fields, encoding=self.encoding, errors="xmlcharrefreplace").encode()


def find_login_form(document: Document) -> LoginForm | None:
    """Return the form that is most like a login, or None. Sign-up forms are passed over."""
    candidates = []
    forms = ((form, controls) for form, controls in _forms(document) if _could_log_in(controls))
    for form, controls in islice(forms, _MAX_FORMS):
        texts = sum(map(_is_text, controls))
        purpose = _purpose_of(form, controls)
        logs_in, registers = bool(_LOGS_IN.search(purpose)), bool(_REGISTERS.search(purpose))
        if logs_in or not registers:
            candidates.append(((registers, not logs_in, texts), form, controls))
    if not candidates:
        return None
    _, form, controls = min(candidates, key=lambda candidate: candidate[0])
    attributes = form.attributes if form else {}
    is_posted = (attributes.get("method") or "").lower() == "post"
    action = _resolved(attributes.get("action"), document)
    return LoginForm(action, is_posted, document.encoding, controls)


def _could_log_in(controls: list[LexborNode]) -> bool:
    passwords = sum(_type_of(each) == "password" for each in controls)
    return passwords == 1 and sum(map(_is_text, controls)) <= _MAX_TEXT_FIELDS


def _purpose_of(form: LexborNode | None, controls: list[LexborNode]) -> str:
    """Return the words that name a form: its action, id, autocomplete and first button."""
    named = form.attributes if form else {}
    words = [(named.get("action") or "").partition("?")[0], named.get("id")]
    words.append(_password_in(controls).attributes.get("autocomplete"))
    for button in [each for each in controls if _type_of(each) in _BUTTONS][:1]:
        words += [button.text(), button.attributes.get("value")]
    return " ".join(filter(None, words))


def _password_in(controls: list[LexborNode]) -> LexborNode:
    return next(each for each in controls if _type_of(each) == "password")


def _user_field_rank(control: LexborNode) -> tuple[bool, bool, bool]:
    """Return a sort key that is highest for the likeliest user name field."""
    attributes = control.attributes
    is_named = bool(_USER_FIELD_NAME.search(attributes.get("name") or ""))
    return attributes.get("autocomplete") == "username", not attributes.get("value"), is_named


def _forms(document: Document) -> Iterator[tuple[LexborNode | None, list[LexborNode]]]:
    """Yield each form with the controls that follow it.

    Document order is used, because the parser leaves a form inside a table with no children.
    """
    form, controls = None, list[LexborNode]()
    for node in document.select("form, input, select, textarea, button"):
        if node.tag == "form":
            yield form, controls
            form, controls = node, []
        elif "disabled" not in node.attributes:
            controls.append(node)
    yield form, controls


def _resolved(action: str | None, document: Document) -> str | None:
    if not action:
        return document.url
    with suppress(urls.InvalidUrlError):
        if resolved := urls.resolve(read_page(document, with_links=False).base, action):
            return resolved.url
    return None


def _type_of(control: LexborNode) -> str:
    default = {"input": "text", "button": "submit"}.get(control.tag or "", control.tag or "")
    return (control.attributes.get("type") or default).lower()


def _is_text(control: LexborNode) -> bool:
    return control.tag == "input" and _type_of(control) not in _NOT_TEXT


def _value_of(control: LexborNode) -> str | None:
    """Return the value that a control submits, or None if it submits nothing."""
    kind, attributes = _type_of(control), control.attributes
    if kind in ("checkbox", "radio"):
        return (attributes.get("value") or "on") if "checked" in attributes else None
    if kind in ("button", "reset", "file"):
        return None
    if control.tag == "select":
        option = control.css_first("option[selected]") or control.css_first("option")
        return (option.attributes.get("value", option.text(strip=True)) or "") if option else None
    return control.text() if control.tag == "textarea" else attributes.get("value") or ""
