from matgate.families.table import parse_id
from matgate.records.observation import Mismatch
from matgate.records.results import CaseResult
from matgate.reports.causes import name_causes


def result(case_id, wrong=0):
    outcome = "fail" if wrong else "pass"
    mismatch = Mismatch(wrong, 64, 8, 8, ["9"]) if wrong else None
    return CaseResult(
        id=case_id, axes=parse_id(case_id).stored, outcome=outcome, observed=outcome, mismatch=mismatch
    )


def test_wrong_answers_are_grouped_by_what_sets_their_cases_apart():
    wrong = [
        result("8x8x8-f32_f32-epilogue_tril-dt", 3),
        result("8x8x9-f16_f32-dynamic-epilogue_tril-dt", 28),
        result("8x8x8-i4_i32-dynamic-dt", 64),
        result("8x8x65-f32_f32-vmvx_uk", 64),
    ]
    right = [result(f"8x8x{k}-{types}-dynamic-dt") for k in range(1, 6) for types in ("f32_f32", "f16_f32")]
    assert list(name_causes(wrong, wrong + right).values()) == [
        *["wrong values with epilogue tril, dt: 3 of 64 up to 28 of 64 elements"] * 2,
        "wrong values with i4_i32, dynamic, dt: 64 of 64 elements",
        "wrong values with f32_f32, vmvx_uk: 64 of 64 elements",
    ]
