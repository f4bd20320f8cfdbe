"""The step summary, the annotations and the log, as GitHub reads them."""

import re
from collections import Counter

import pytest
from markdown_it import MarkdownIt

from reports.made_up import MARKUP, case, report, store


@pytest.fixture
def in_job(tmp_path):
    """Gives the step's summary and the lines of its log that GitHub takes for commands."""

    def report_on(cases, **fields):
        files = {name: str(tmp_path / name) for name in ("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT")}
        done = report(store(tmp_path / "run", cases, **fields), out=tmp_path, GITHUB_ACTIONS="true", **files)
        heard = [line for line in done.output.splitlines() if line.lstrip().startswith("::")]
        return (tmp_path / "GITHUB_STEP_SUMMARY").read_text(), heard

    return report_on


def word(number: int) -> str:
    return "".join(chr(ord("a") + int(digit)) for digit in str(number))


def test_ten_thousand_failures_stay_within_the_limits(in_job, tmp_path):
    outcomes = ("fail", "fail", "error", "xpass")
    cases = [
        case(m, outcomes[m % 4], f"{word(m)} {'😀`' * 100}\n" + "%" * 4000 * (m < 99)) for m in range(20_000)
    ]
    summary, commands = in_job(cases)
    assert len(summary.encode()) <= 1024 * 1024
    assert "## Failures (10000)" in summary
    assert "9985 more causes" in summary
    assert Counter(line.split()[0] for line in commands) == {"::error": 10, "::warning": 9}
    assert max(len(line.split("::", 2)[2].encode("utf-16-le")) // 2 for line in commands) <= 4096
    assert (tmp_path / "GITHUB_OUTPUT").read_text() == "verdict=fail\n"


def test_failures_are_grouped_by_cause_with_the_smallest_as_example(in_job):
    summary, commands = in_job([case(m, "fail", f"wrong values: {m} of 64 elements") for m in (9, 2, 5)])
    assert "**3 on cpu** ` compare: wrong values: 2 of 64 elements `" in summary
    assert "matgate run 2x4x4-f32_f32 --iree 3.14.0" in summary
    assert commands[1].startswith("::error title=Failures on cpu::compare: wrong values")


def test_messages_stay_text(in_job):
    cases = [case(1, "fail", MARKUP), case(2, "xpass", expectation=MARKUP)]
    summary, commands = in_job(cases, device=MARKUP, runner="a,b: *c*")
    html = MarkdownIt("commonmark").enable("table").render(summary)
    assert not re.search(r"<(img|a|b|em|script)\b", html)
    assert (html.count("<h1"), html.count("<strong"), html.count("</details>"), html.count("<td")) == (
        1,
        2,
        2,
        9,
    )
    assert "&lt;img src=x" in html
    assert [line.split("::")[1] for line in commands[1:]] == [
        "error title=Failures on a%2Cb%3A *c*",
        "error title=Unexpected passes on a%2Cb%3A *c*",
    ]
    assert "100%25</b>%0D%0A```%0A::error::fake" in commands[2]


def test_no_commands_are_printed_outside_a_job(tmp_path):
    assert "::" not in report(store(tmp_path / "run", [case(1, "fail", "wrong")]), out=tmp_path).output
