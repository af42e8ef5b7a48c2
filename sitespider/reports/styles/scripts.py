"""Works out the effect of very simple scripts on a page, without running them."""

import re

_STRING = r"""(?:"(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')"""
_WRITE = rf"document\.write(?:ln)?\(\s*(?:{_STRING}[\s+,]*)++\)[\s;]*"
_ONLY_WRITES = re.compile(
    rf"(?i:<script)[^<>]{{0,200}}>\s*(?:<!--\s*)?((?:{_WRITE})++)[\s/]*(?:-->\s*)?(?i:</script>)"
)
# Attackers split strings, as in `"no" + "ne"`, so that a search of the source misses them.
_CONCATENATION = re.compile(r"""["']\s*\+\s*["']""")
_RESTYLES = re.compile(
    r"""(?: getElementById\(\s*["'](?P<id>[\w-]+)
          | (?:querySelector|jQuery|\$)\(\s*["'](?P<selector>[#.][\w-]+) ) ["']\s*\)
        (?: \.hide\(\)
          | \.(?:style\.|css\(\s*["']) (?P<name>[\w-]+) ["']?\s*[=,]\s* ["'](?P<value>[^"']*) )""",
    re.VERBOSE,
)
_CONDITIONAL_CODE = re.compile(r"function|=>|\bif\b")


def apply_document_writes(source: bytes) -> bytes:
    """Replace each script that only calls `document.write` on constants with what it writes."""
    if b"document.write" not in source:
        return source

    def written(script: re.Match[str]) -> str:
        pieces = (each[1:-1] for each in re.findall(_STRING, script[1]))
        return re.sub(r"\\(.)", r"\1", "".join(pieces))

    return _ONLY_WRITES.sub(written, source.decode("latin-1")).encode("latin-1")


def rules_in_script(script: str) -> str:
    """Return CSS equivalent to the style changes that a script makes unconditionally."""
    if not any(x in script for x in (".style.", ".hide(", ".css(")) or _CONDITIONAL_CODE.search(
        script
    ):
        return ""
    return "".join(
        f"{x['selector'] or '#' + x['id']} {{{x['name'] or 'display'}: {x['value'] or 'none'}}}"
        for x in _RESTYLES.finditer(_CONCATENATION.sub("", script))
        if x["value"] != ""
    )
