"""Finds passwords and signatures by their place in an address, wherever that came from."""

import re

HIDDEN = "***"
PASSWORD = re.compile(r"(?:://|^)[^/\\\s:@\[]*:(?![/\\]|\d+/)(?P<secret>[^?]+|.+)@")
"""Up to the last @, since people leave that and the slash in a password as they are."""
_QUERY = re.compile(r"/[^\s?]*\?(?P<secret>[^\s=/]+=[^\s'\")]*)")
_IN_ADDRESSES = [
    PASSWORD,
    re.compile(r"(?i)https?://(?P<secret>[^/\s:@]+)@"),
    re.compile(r"(?i)https?://[^?]*\?(?P<secret>.+)"),
    re.compile(
        r"(?i)(?:^password|[?&; ][\w.]*(?:password|pwd|secret|token|sig|key|credentials)) *= *"
        r"(?P<secret>'(?:\\.|[^'])*'|[^&\s]+(?: +[^\s=]+(?!\S| *=))*)"  # quoted, or up to the next setting
    ),
]
_FROM_ENVIRONMENT = re.compile(r"\$\{\w+\}|\{\{[^{}]*\}\}")


def secrets_in(address: str) -> list[str]:
    found = (match["secret"] for pattern in _IN_ADDRESSES for match in pattern.finditer(address))
    return [secret for secret in found if not _FROM_ENVIRONMENT.fullmatch(secret)]


def redacted(address: str) -> str:
    for pattern in _IN_ADDRESSES:
        address = pattern.sub(_hide, address)
    return address


def redacted_in(message: str) -> str:
    """For a library's own words, which may hold an address of its configuration, or one that it was sent on to."""
    return " ".join(_QUERY.sub(_hide, PASSWORD.sub(_hide, word)) for word in message.split())


def _hide(match: re.Match[str]) -> str:
    if _FROM_ENVIRONMENT.fullmatch(match["secret"]):
        return match[0]
    return (
        match.string[match.start() : match.start("secret")] + HIDDEN + match.string[match.end("secret") : match.end()]
    )
