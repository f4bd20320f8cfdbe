"""What getting a package says to the user."""

import re

from matgate.errors import NoVerdict

# Over HTTP a lone user name is often a token. Over SSH it is no secret, and the address needs it.
_USER_AND_PASSWORD = re.compile(r"(?<=://)(?<!ssh://)[^/\s]*@|(?<=ssh://)[^/\s]*:[^/\s]*@")
_QUERY = re.compile(r"(://[^\s?]*)\?[^\s`'\")]*")


class PackageMissing(NoVerdict):
    """The package does not exist, as opposed to being out of reach. A bisection can step over it."""


def without_credentials(text: str) -> str:
    """Cuts the user, the password and the query, which may be a signature, from every URL in the text."""
    return _QUERY.sub(r"\1", _USER_AND_PASSWORD.sub("", text))
