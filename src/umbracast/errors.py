"""What Umbracast raises, and how a message comes to name its source."""

import difflib
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

_SECRETS = (
    (re.compile(r"(\b[a-z]{3,5}:/+)\S*@", re.IGNORECASE), r"\1***@"),
    (
        re.compile(r"[\w.%-]{2,}:(?!/+\*)\S*@(?=[\w\[])"),
        "***@",
    ),  # a login whose scheme is mistyped or missing
    # Cameras and services have no end of names for a secret, so every value of a query goes.
    (re.compile(r"((?:[?&][\w.-]+|pass\w*|pwd)=)[^&\s]+?(?=&|:?\s|['\"]|$)", re.IGNORECASE), r"\1***"),
)


def redacted(text: str) -> str:
    """The text without the logins and query values of any URLs in it."""
    for pattern, replacement in _SECRETS:
        text = pattern.sub(replacement, text)
    return text


class UmbracastError(Exception):
    """A fault whose message is written for the user."""

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class InputError(UmbracastError, ValueError):
    """A file or value that cannot be used."""


class GraphicsError(UmbracastError, RuntimeError):
    """No graphics adapter can do the job."""


class UmbracastWarning(UserWarning):
    """Part of a file was left out; the rest is whole."""


def warn(message: str) -> None:
    warnings.warn(message, UmbracastWarning, stacklevel=2)


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Puts `subject`, such as a file or a key, before the message of any InputError."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from error.__cause__


def suggest(word: str, known: Iterable[str]) -> str:
    """The end of a message about a word that is not among `known`."""
    choices = list(known)
    close = difflib.get_close_matches(word, choices, n=1)
    return f"did you mean '{close[0]}'?" if close else f"use one of {', '.join(choices)}"
