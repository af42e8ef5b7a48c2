"""The ways in which a style keeps something from being seen."""

import re
from collections.abc import Iterator

from tinycss2.color3 import RGBA, parse_color

from sitespider.reports.suspicious.signals import FAIR, HINT, STRONG, Sign
from sitespider.reports.suspicious.styles import Style

WHITE = RGBA(1, 1, 1, 1)

_LENGTH = re.compile(r"(?<![\w.])([-+]?(?:\d{1,15}(?:\.\d+)?|\.\d+))([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8}
_PIXELS |= {"em": 16, "rem": 16, "ex": 8, "ch": 8}
_OF_THE_SCREEN = ("vw", "vh", "vmin", "vmax")
# A panel that slides in waits one screen away, so that much must not count as far.
_PIXELS |= dict.fromkeys(("%", *_OF_THE_SCREEN), 4)
# Type is tiny only if it is so on a wide screen, and under a root of 100px, which is common.
_TYPE_PIXELS = _PIXELS | {"rem": 100, "em": 100, "%": 1} | dict.fromkeys(_OF_THE_SCREEN, 20)
_FAR = 500
_FAR_AHEAD = 5000
_TINY = 2
_TINY_FRAME = 5
_FAINT = 0.05
_CLEAR_FILTER = re.compile(r"opacity ?[(=] ?0%?\)")
_COLOUR = re.compile(r"#\w+|\w+\([^()]*\)|\w+")


def pixels(value: str | None, units: dict[str, float] = _PIXELS) -> float | None:
    """None if it is not understood."""
    found = _LENGTH.match(value or "")
    return float(found[1]) * units[found[2]] if found and found[2] in units else None


def of_box(style: Style, tag: str | None) -> Iterator[Sign]:
    """What hides an element along with all that it holds."""
    yield from _moved(style)
    yield from _squeezed(style, tag)
    if style.get("display") == "none":
        yield _hidden(STRONG if tag == "iframe" else FAIR, "not displayed", style, "display")
    if (opacity := pixels(style.get("opacity"))) is not None and opacity <= _FAINT:
        fades_in = not style.keys().isdisjoint(("transform", "transition", "animation"))
        yield _hidden(HINT if fades_in else FAIR, "transparent", style, "opacity")
    if _CLEAR_FILTER.search(style.get("filter", "")):
        yield _hidden(FAIR, "transparent", style, "filter")


def of_link(style: Style) -> Iterator[Sign]:
    """Under the pointer, a link shows itself even if it has the colour of the text around it."""
    is_plain = style.get("text-decoration", "").startswith("none") and "cursor" not in style.linked
    if is_plain and style.get("cursor") in ("text", "default"):
        yield _hidden(FAIR, "dressed as plain text", style, "cursor")


def of_picture(style: Style) -> Iterator[Sign]:
    """For a picture that is all there is to a link."""
    for name in ("height", "width"):
        if "%" not in style.get(name, "%") and _is_within(style[name], _TINY):
            yield _hidden(FAIR, "its only picture is a dot", style, name)


def covers_the_page(style: Style) -> bool:
    is_whole = all(re.match("100(%|vw|vh)", style.get(name, "")) for name in ("height", "width"))
    return is_whole and style.get("position") == "fixed"


def _moved(style: Style) -> Iterator[Sign]:
    is_placed = style.get("position") in ("absolute", "fixed", "relative")
    offsets = ("left", "top", "right", "bottom") if is_placed else ()
    for name in (*offsets, "margin-left", "margin-top", "text-indent"):
        distance = pixels(style.get(name)) or 0
        is_down = distance > 0 if name.endswith("top") else name == "bottom" and distance < 0
        if is_down and style.get("position") != "fixed":
            continue  # The page grows to hold it.
        if distance <= -_FAR or distance >= _FAR_AHEAD:
            yield _hidden(STRONG, "moved off screen", style, name)
    shifts = ",".join(re.findall(r"translate\w*\(([^()]*)", style.get("transform", "")))
    # A carousel moves its slides a few screens this way.
    if any((pixels(each.strip()) or 0) <= -2 * _FAR for each in shifts.split(",")):
        yield _hidden(STRONG, "moved off screen", style, "transform")
    if style.get("position") in ("absolute", "fixed") and style.get("z-index", "").startswith("-"):
        yield _hidden(FAIR, "put behind the page", style, "z-index")


def _squeezed(style: Style, tag: str | None) -> Iterator[Sign]:
    is_clipped = any(style.get(f"overflow{x}", "visible") != "visible" for x in ("", "-x", "-y"))
    tiny = _TINY_FRAME if tag in ("iframe", "marquee") else _TINY if is_clipped else -1
    edges = [float(number) for number, _ in _LENGTH.findall(style.get("clip", ""))]
    if "inset(50%" in style.get("clip-path", "") or (edges and max(edges) <= 1):
        yield Sign("hidden", HINT, "hidden as text for screen readers is")
    elif edges and edges[0] >= 100:
        yield _hidden(STRONG, "clipped away", style, "clip")
    elif re.match(r"inset\(100%\)|circle\(0(px|%)?\)", style.get("clip-path", "")):
        yield _hidden(FAIR, "clipped away", style, "clip-path")
    # Padding gives a box with no height the shape of the video in it.
    elif "padding-bottom" not in style and "padding-top" not in style:
        for name in ("height", "width", "max-height", "max-width"):
            if _is_within(style.get(name), tiny):
                how = "a tiny frame" if tag == "iframe" else "squeezed to no size"
                yield _hidden(STRONG, how, style, name)
    if re.search(r"scale[xy]?\((0|0?\.0\d*)[,)]", style.get("transform", "")):
        yield _hidden(FAIR, "squeezed to no size", style, "transform")


def _is_within(length: str | None, most: float) -> bool:
    return (size := pixels(length)) is not None and 0 <= size <= most


def of_visibility(style: Style, tag: str | None) -> Iterator[Sign]:
    if style["visibility"] in ("hidden", "collapse"):
        yield _hidden(STRONG if tag == "iframe" else FAIR, "invisible", style, "visibility")


def of_type(style: Style, weight_of_none: int) -> Iterator[Sign]:
    if (size := pixels(style["font-size"], _TYPE_PIXELS)) is not None and 0 <= size <= _TINY:
        yield _hidden(STRONG if size else weight_of_none, "too small to read", style, "font-size")


def of_colour(style: Style, background: RGBA | None) -> Iterator[Sign]:
    """A `background` of None is not known."""
    if (colour := colour_in(style["color"])) is None:
        return
    if colour.alpha <= _FAINT:
        yield _hidden(FAIR, "transparent", style, "color")
    elif all(abs(a - b) <= _FAINT for a, b in zip(colour, background or WHITE, strict=True)):
        how = "the same colour as its background" if background else "perhaps white on white"
        yield _hidden(STRONG if background else HINT, how, style, "color")


def colour_in(value: str) -> RGBA | None:
    if value.count("(") > 1:
        return None  # It is worked out from other colours.
    for part in _COLOUR.findall(value[:200]):
        # Old attributes may leave out the `#`.
        if isinstance(colour := parse_color(part) or parse_color(f"#{part:.6}"), RGBA):
            return colour
    return None


def _hidden(weight: int, how: str, style: Style, name: str) -> Sign:
    if name in style.linked:
        # A theme hides much that its scripts show, and has rules that are too intricate for us.
        weight, how = min(weight, FAIR), f"{how} by a style sheet"
    return Sign("hidden", weight, f"hidden: {how} ({name}: {style[name]:.40})")
