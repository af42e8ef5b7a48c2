"""Signals for the CSS properties that hide an element."""

import re
from collections.abc import Iterator

from tinycss2.color3 import RGBA, parse_color

from sitespider.reports.styles.cascade import Style
from sitespider.reports.suspicious.signals import HINT, MODERATE, STRONG, Signal

WHITE = RGBA(1, 1, 1, 1)

_LENGTH = re.compile(r"(?<![\w.])([-+]?(?:\d{1,15}(?:\.\d+)?|\.\d+))([a-z%]*)")
_PIXELS = {"": 1, "px": 1, "pt": 4 / 3, "pc": 16, "in": 96, "cm": 38, "mm": 3.8}
_PIXELS |= {"em": 16, "rem": 16, "ex": 8, "ch": 8}
_VIEWPORT_UNITS = ("vw", "vh", "vmin", "vmax")
# A sliding panel waits one screen away, so 100% must not count as off screen.
_PIXELS |= dict.fromkeys(("%", *_VIEWPORT_UNITS), 4)
# A font counts as tiny only if it is so on a wide screen and with the common root size of 100px.
_FONT_PIXELS = _PIXELS | {"rem": 100, "em": 100, "%": 1} | dict.fromkeys(_VIEWPORT_UNITS, 20)
# Distances and sizes are in pixels.
_OFF_SCREEN_BEFORE = 500
_OFF_SCREEN_AFTER = 5000
_TINY = 2
_TINY_FRAME = 5
_FAINT = 0.05
_TRANSPARENT_FILTER = re.compile(r"opacity ?[(=] ?0%?\)")
_COLOUR = re.compile(r"#\w+|\w+\([^()]*\)|\w+")


def pixels(value: str | None, units: dict[str, float] = _PIXELS) -> float | None:
    """Convert a CSS length to pixels, or return None if it is not understood."""
    found = _LENGTH.match(value or "")
    return float(found[1]) * units[found[2]] if found and found[2] in units else None


def box_signals(style: Style, tag: str | None) -> Iterator[Signal]:
    """Yield a signal for each way in which a style hides an element and all of its contents."""
    yield from _position_signals(style)
    yield from _size_signals(style, tag)
    if style.get("display") == "none":
        yield _signal(STRONG if tag == "iframe" else MODERATE, "not displayed", style, "display")
    if (opacity := pixels(style.get("opacity"))) is not None and opacity <= _FAINT:
        fades_in = not style.keys().isdisjoint(("transform", "transition", "animation"))
        yield _signal(HINT if fades_in else MODERATE, "transparent", style, "opacity")
    if _TRANSPARENT_FILTER.search(style.get("filter", "")):
        yield _signal(MODERATE, "transparent", style, "filter")


def link_signals(style: Style) -> Iterator[Signal]:
    """Yield a signal for a link with neither an underline nor a pointer cursor."""
    is_plain = style.get("text-decoration", "").startswith("none") and "cursor" not in style.linked
    if is_plain and style.get("cursor") in ("text", "default"):
        yield _signal(MODERATE, "dressed as plain text", style, "cursor")


def image_signals(style: Style) -> Iterator[Signal]:
    """Yield a signal for a tiny image that is a link's only content."""
    for name in ("height", "width"):
        if "%" not in style.get(name, "%") and _is_at_most(style[name], _TINY):
            yield _signal(MODERATE, "its only picture is a dot", style, name)


def covers_the_page(style: Style) -> bool:
    is_complete = all(re.match("100(%|vw|vh)", style.get(name, "")) for name in ("height", "width"))
    return is_complete and style.get("position") == "fixed"


def _position_signals(style: Style) -> Iterator[Signal]:
    is_positioned = style.get("position") in ("absolute", "fixed", "relative")
    offsets = ("left", "top", "right", "bottom") if is_positioned else ()
    for name in (*offsets, "margin-left", "margin-top", "text-indent"):
        distance = pixels(style.get(name)) or 0
        is_down = distance > 0 if name.endswith("top") else name == "bottom" and distance < 0
        if is_down and style.get("position") != "fixed":
            continue  # The page grows to include the element.
        if distance <= -_OFF_SCREEN_BEFORE or distance >= _OFF_SCREEN_AFTER:
            yield _signal(STRONG, "moved off screen", style, name)
    shifts = ",".join(re.findall(r"translate\w*\(([^()]*)", style.get("transform", "")))
    # A carousel moves its slides a few screens this way.
    if any((pixels(each.strip()) or 0) <= -2 * _OFF_SCREEN_BEFORE for each in shifts.split(",")):
        yield _signal(STRONG, "moved off screen", style, "transform")
    if style.get("position") in ("absolute", "fixed") and style.get("z-index", "").startswith("-"):
        yield _signal(MODERATE, "put behind the page", style, "z-index")


def _size_signals(style: Style, tag: str | None) -> Iterator[Signal]:
    is_clipped = any(style.get(f"overflow{x}", "visible") != "visible" for x in ("", "-x", "-y"))
    if tag in ("iframe", "marquee"):
        tiny = _TINY_FRAME
    elif is_clipped:
        tiny = _TINY
    else:
        tiny = -1  # Unless it is clipped, content overflows any size.
    edges = [float(number) for number, _ in _LENGTH.findall(style.get("clip", ""))]
    if "inset(50%" in style.get("clip-path", "") or (edges and max(edges) <= 1):
        yield Signal("hidden", HINT, "hidden as text for screen readers is")
    elif edges and edges[0] >= 100:
        yield _signal(STRONG, "clipped away", style, "clip")
    elif re.match(r"inset\(100%\)|circle\(0(px|%)?\)", style.get("clip-path", "")):
        yield _signal(MODERATE, "clipped away", style, "clip-path")
    # Padding gives a box with no height the shape of the video in it.
    elif "padding-bottom" not in style and "padding-top" not in style:
        for name in ("height", "width", "max-height", "max-width"):
            if _is_at_most(style.get(name), tiny):
                how = "a tiny frame" if tag == "iframe" else "squeezed to no size"
                yield _signal(STRONG, how, style, name)
    if re.search(r"scale[xy]?\((0|0?\.0\d*)[,)]", style.get("transform", "")):
        yield _signal(MODERATE, "squeezed to no size", style, "transform")


def _is_at_most(length: str | None, limit: float) -> bool:
    return (size := pixels(length)) is not None and 0 <= size <= limit


def visibility_signals(style: Style, tag: str | None) -> Iterator[Signal]:
    if style["visibility"] in ("hidden", "collapse"):
        yield _signal(STRONG if tag == "iframe" else MODERATE, "invisible", style, "visibility")


def font_size_signals(style: Style, weight_if_zero: int) -> Iterator[Signal]:
    """Yield a signal for a tiny font."""
    if (size := pixels(style["font-size"], _FONT_PIXELS)) is not None and 0 <= size <= _TINY:
        yield _signal(STRONG if size else weight_if_zero, "too small to read", style, "font-size")


def colour_signals(style: Style, background: RGBA | None) -> Iterator[Signal]:
    """Yield a signal for text that is transparent or matches `background` (None if unknown)."""
    if (colour := colour_in(style["color"])) is None:
        return
    if colour.alpha <= _FAINT:
        yield _signal(MODERATE, "transparent", style, "color")
    elif all(abs(a - b) <= _FAINT for a, b in zip(colour, background or WHITE, strict=True)):
        how = "the same colour as its background" if background else "perhaps white on white"
        yield _signal(STRONG if background else HINT, how, style, "color")


def colour_in(value: str) -> RGBA | None:
    """Return the first colour in a CSS value, or None if none is understood."""
    if value.count("(") > 1:
        return None  # The colour is computed from other colours.
    for part in _COLOUR.findall(value[:200]):
        # Old attributes may leave out the `#`.
        if isinstance(colour := parse_color(part) or parse_color(f"#{part:.6}"), RGBA):
            return colour
    return None


def _signal(weight: int, how: str, style: Style, name: str) -> Signal:
    if name in style.linked:
        # Themes hide much that their scripts show, using rules too complex to evaluate here.
        weight, how = min(weight, MODERATE), f"{how} by a style sheet"
    return Signal("hidden", weight, f"hidden: {how} ({name}: {style[name]:.40})")
