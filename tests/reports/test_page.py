"""The HTML page in headless Chromium, with no network."""

import os
import shutil

import pytest

from matgate.files import write_json
from matgate.records.gate import ComparedBenchmark, Gate, Timing
from matgate.records.observation import Mismatch
from matgate.records.results import Host, Options
from reports.made_up import MARKUP, case, report, store, store_benchmark

_QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]


@pytest.fixture(scope="module")
def browser():
    names = (os.environ.get("MATGATE_TEST_BROWSER", "chromium"), "google-chrome")
    executable = next(filter(None, map(shutil.which, names)), None)
    if not executable:
        give_up = pytest.fail if os.environ.get("MATGATE_REQUIRE_BROWSER") else pytest.skip
        give_up("Chromium is not on the PATH. Install it, or name it in MATGATE_TEST_BROWSER")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable, args=_QUIET)


@pytest.fixture
def open_report(browser, tmp_path):
    page = browser.new_page(offline=True)
    troubles, requests = [], set()
    page.on("pageerror", lambda error: troubles.append(error))
    page.on("console", lambda message: troubles.append(message.text))
    page.on("request", lambda request: requests.add(request.url))

    def show(*arguments):
        report(*arguments, out=tmp_path)
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield show
    page.close()
    assert (troubles, len(requests)) == ([], 1)


def test_the_matrix_and_the_filters_choose_cases(open_report, tmp_path):
    cases = [case(1), case(2, "xfail", "no such op", stage="compile"), case(3, "fail", "wrong", "i8_i32")]
    store(tmp_path / "run/cpu", cases)
    store(tmp_path / "run/gpu", [case(1, "compiled")], runner="gfx942", options=Options(compile_only=True))
    page = open_report(tmp_path / "run")
    assert page.locator("#matrix td").all_inner_texts() == ["1 pass, 1 xfail", "1 compiled", "1 fail", ""]
    ids = page.locator("#cases summary code")
    page.click("#matrix td.partly", position={"x": 2, "y": 2})
    assert ids.all_inner_texts() == ["2x4x4-f32_f32", "1x4x4-f32_f32"]
    page.fill("[name=words]", "SUCH 2x4")
    assert ids.all_inner_texts() == ["2x4x4-f32_f32"]
    page.select_option("[name=outcome]", "pass")
    assert page.inner_text("#count") == "0 of 4 cases"


def test_a_failure_shows_its_text_its_command_and_its_picture(open_report, tmp_path):
    corner = Mismatch(wrong=1, total=6, rows=2, columns=3, picture=["000", "009"])
    page = open_report(store(tmp_path / "run", [case(2, "fail", MARKUP, mismatch=corner)], device=MARKUP))
    page.click("#cases summary")
    assert page.text_content("#cases .message") == MARKUP
    assert page.inner_text("#cases .command") == "matgate run 2x4x4-f32_f32 --iree 3.14.0"
    pixels = page.locator("canvas").evaluate("c => [...c.getContext('2d').getImageData(0, 0, 3, 2).data]")
    assert [green < 100 for green in pixels[1::4]] == [False] * 5 + [True]
    assert (page.locator("img").count(), page.title()) == (0, "Fail: IREE 3.14.0")


def test_views_and_cases_have_links_and_back_keeps_the_list_in_step(open_report, tmp_path):
    page = open_report(store(tmp_path / "run", [*map(case, range(1, 300)), case(300, "fail", "no such op")]))
    page.select_option("[name=outcome]", "pass")
    page.type("[name=words]", "pass cpu 29")
    filtered = page.url
    assert page.inner_text("#count") == "13 of 300 cases"
    page.click("#clear")
    assert page.inner_text("#count") == "300 of 300 cases"
    page.go_back()
    assert (page.url, page.inner_text("#count")) == (filtered, "13 of 300 cases")
    page.go_back()
    assert (page.input_value("[name=words]"), page.inner_text("#count")) == ("", "299 of 300 cases")

    page.goto(f"{filtered.partition('#')[0]}#runner=cpu&case=250x4x4-f32_f32")
    page.reload()
    assert page.inner_text("#cases details[open] .command") == "matgate run 250x4x4-f32_f32 --iree 3.14.0"


def test_a_changed_case_is_reached_and_copied_by_keyboard_on_a_phone(open_report, tmp_path):
    corner = Mismatch(wrong=1, total=6, rows=2, columns=3, picture=["000", "009"])
    earlier = store(tmp_path / "1", [case(2)], day=1)
    page = open_report(
        store(tmp_path / "2", [case(2, "fail", "x" * 300, mismatch=corner)], day=2), "--earlier", earlier
    )
    page.set_viewport_size({"width": 375, "height": 700})
    assert page.inner_text("#date").startswith("2027-01-02")
    page.focus(".changes li a")
    page.keyboard.press("Enter")
    page.wait_for_selector("#cases canvas")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    assert page.inner_text("#cases .copy") == "Copied"
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.focus("[name=words]")
    page.keyboard.press("Control+V")
    assert page.input_value("[name=words]") == "matgate run 2x4x4-f32_f32 --iree 3.14.0"


def test_trends_leave_out_times_from_another_machine(open_report, tmp_path):
    same = store_benchmark(tmp_path / "1", 0.002, day=1)
    other = store_benchmark(tmp_path / "2", 0.5, day=2, host=Host("box", "Linux", "Another CPU", 2))
    page = open_report(store_benchmark(tmp_path / "3", 0.001, day=3), "--earlier", same, "--earlier", other)
    assert page.locator("#trends circle").count() == 3
    assert page.locator(".benchmarks title").all_text_contents() == [
        "2027-01-01, IREE 3.14.0: 2 ms",
        "2027-01-03, IREE 3.14.0: 1 ms",
    ]
    assert "0.50x" in page.inner_text(".benchmarks")
    assert "from 2 ms to 1 ms" in page.inner_text(".benchmarks")
    assert page.locator(".bar").bounding_box()["width"] > 100


def test_a_slowdown_points_right_and_a_speed_up_left(open_report, tmp_path):
    def compared(answer, ratio):
        timing = Timing(
            answer=answer,
            baseline_seconds=1,
            candidate_seconds=ratio,
            ratio=ratio,
            low=None,
            high=None,
            pairs=9,
        )
        return ComparedBenchmark(runner="cpu", id=answer, timing=timing, baseline=None, candidate=None)

    benchmarks = [compared("slower", 1.25), compared("faster", 0.8)]
    write_json(tmp_path / "gate/gate.json", Gate(verdict="block", reasons=["slow"], benchmarks=benchmarks))
    page = open_report(tmp_path / "gate")
    slower, faster = (page.locator(f".bar.{answer}").bounding_box() for answer in ("slower", "faster"))
    assert faster["x"] + faster["width"] == pytest.approx(slower["x"], abs=1)


def test_fifty_thousand_cases_open_quickly(open_report, tmp_path):
    window = "wrong values: 3 of 16 elements\n" + "  1.5  2.25  -3\n" * 60
    cases = [case(m, "fail", f"{window}{m}") if m % 5 == 0 else case(m) for m in range(50_000)]
    page = open_report(store(tmp_path / "run", cases))
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})
    page.goto(page.url)
    # CPU time, because other tests run meanwhile.
    metrics = {
        metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]
    }
    opened = page.evaluate("performance.getEntriesByType('navigation')[0].duration") / 1000
    print(f"opened in {opened:.2f} s, with {metrics['TaskDuration']:.2f} s of CPU time")
    assert 0 < metrics["TaskDuration"] < 2
    assert page.inner_text("#count") == "50000 of 50000 cases"
    page.click("#more")
    assert page.locator("#cases details").count() == 200
    page.fill("[name=words]", "49995x")
    page.click("#cases summary")
    assert page.text_content("#cases .message") == f"{window}49995"
