"""`-k` expressions, as in pytest: parts of ids with and, or, not and brackets."""

import re
from collections.abc import Callable

from matgate.errors import UsageError

Matcher = Callable[[str], bool]


def parse_keywords(expression: str) -> Matcher:
    """The matcher ignores case. An empty expression matches everything."""
    tokens = re.findall(r"[()]|[^\s()]+", expression.lower())[::-1]

    def mistake(wanted: str) -> UsageError:
        found = repr(tokens[-1]) if tokens else "the end"
        return UsageError(f"-k {expression!r}: expected {wanted}, found {found}")

    def take(token: str) -> bool:
        return tokens[-1:] == [token] and bool(tokens.pop())

    def series(word: str, operand: Callable[[], Matcher], combine: Callable[..., bool]) -> Matcher:
        operands = [operand()]
        while take(word):
            operands.append(operand())
        return lambda text: combine(matches(text) for matches in operands)

    def alternatives() -> Matcher:
        return series("or", lambda: series("and", term, all), any)

    def term() -> Matcher:
        if take("not"):
            negated = term()
            return lambda text: not negated(text)
        if take("("):
            inner = alternatives()
            if not take(")"):
                raise mistake("')'")
            return inner
        if not tokens or tokens[-1] in ("and", "or", ")"):
            raise mistake("a part of an id")
        part = tokens.pop()
        return lambda text: part in text

    matcher = alternatives() if tokens else lambda text: True
    if tokens:
        raise mistake("'and' or 'or'")
    return lambda case_id: matcher(case_id.lower())
