"""A reviewer may answer in any form, and the exit code follows from how that is read."""

import pytest

from ipyopair.pair.review.answer import read_answer

CLEAN = [
    *("ok", "OK.", "LGTM", "LGTM 👍", "👍", "Approved.", "Done.", "None.", "REVIEW_OK", "PASS"),
    *("No issues found.", "No findings.", "No errors found", "Findings: none", "0 issues"),
    *("Looks good to me.", "All clear!", "Nothing to report.", "**Verdict:** approve"),
    "I didn't find any problems.",
    "I don\u2019t see anything wrong with this change.",
    *("The rename is correct.", "I found nothing.", "No problems at all.", "Nice work!"),
    *("This change is safe to merge.", "The changes look correct and I have no concerns."),
    "No problems found in this diff. It only renames a variable.",
    "The change renames a column and does not affect the results. No issues found.",
    "This fixes an off-by-one bug in the loop. Looks good.",
    "I reviewed the diff and it looks fine.",
    "No bugs or regressions were found.",
    "## Findings\n\nNone.",
    "## Review\n\n- Cell 2 renames `x`\n- No leakage\n\nLGTM",
    "- High: none\n- Medium: none\n- Low: none",
    *("[]", "```json\n[]\n```", '{"findings": []}', '{"findings": null}', '{"Issues": []}'),
    *('{"verdict": "approve"}', '{"ok": true}', '{"status": "ok", "issues_found": 0}'),
    '{"review": {"comments": [], "summary": "It must be a rename."}}',
    '{"summary": "No issues found."}',
    '{"findings": ["None"]}',
    'Here is my review:\n```json\n{"issues": []}\n```',
    'Here it is:\n```json\n{"summary": "A rename.", "findings": []}\n```',
]
ONE_FINDING = [
    *("Not OK.", "This is not correct.", "I cannot review this.", "Request changes", "FAIL"),
    "The merge duplicates rows.",
    "There is no error handling.",
    "It raises no error with bad input.",
    "The accuracy looks great because the target is among the features.",
    "No issues in x, but y is off by one.",
    "No issues in a.py. b.py divides by zero.",
    "The import is fine. Cell 3 divides by zero.",
    "Cell 2: ok\nCell 3: divides by zero",
    "The scaler sees the test rows. No other issues.",
    "LGTM, though the seed is unset.",
    "Looks good overall. One problem: the join drops rows.",
    "No major issues. Consider setting a seed.",
    "`dropna()` does not change df.",
    'The default `{"errors": []}` is shared between calls.',
    "- The join drops rows\n- The seed is unset",
    *('{"approved": false, "reason": "It leaks."}', '{"verdict": "reject"}', '["It leaks."]'),
    '{"issues": [{"description": "It leaks."}], "summary": "Looks good."}',
    '{"ok": true, "issues": 2}',
]


def graded(answer):
    return [(finding.severity, finding.message) for finding in read_answer(answer, []).findings]


@pytest.mark.parametrize("answer", CLEAN)
def test_a_clean_bill(answer):
    assert graded(answer) == []


@pytest.mark.parametrize("answer", ONE_FINDING)
def test_anything_else_is_a_finding(answer):
    assert [severity for severity, _ in graded(answer)] == ["medium"]


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("Two:\n- [high] A\n  B\n2. **Low**: C", [("high", "A\nB"), ("low", "C")]),
        ("Looks good.\n- a.py:2 (minor) A", [("low", "a.py:2 (minor) A")]),
        ("| Severity | What |\n|---|---|\n| high | A |", [("high", "A")]),
        (
            "- cell 2: A\n- cell 3 is fine\n- b.py:9 B",
            [("medium", "cell 2: A"), ("medium", "b.py:9 B")],
        ),
        ('[{"Level": "error", "body": "A"}, {"text": "B"}]', [("high", "A"), ("medium", "B")]),
        ('{"severity": "low", "message": "Fine"}', [("low", "Fine")]),
        ('{"findings": [{"severity": "low", "message": "A"}, {"sev', [("low", "A")]),
        ('{"findings": ["A", null]}', [("medium", "A")]),
    ],
)
def test_lists_give_a_finding_for_each_item(answer, expected):
    assert graded(answer) == expected


@pytest.mark.parametrize("message", [r"The pattern \d+ misses signs.", 'df["x"] leaks {y}.'])
def test_a_finding_that_is_no_valid_json_is_kept(message):
    findings = (
        '{"severity": "high", "line": 2, "message": "§"}, {"severity": "low", "message": "B"}'
    )
    answer = '{"summary": "A change.", "findings": [' + findings.replace("§", message) + "]}"
    assert graded(answer) == [("high", message), ("low", "B")]


def test_nothing_that_a_reviewer_said_is_dropped():
    broken = '{"severity": "high", "message": "{a: {"b"}} leaks."}'
    answer = '{"findings": [' + broken + ', {"severity": "low", "message": "B"}]}'
    assert "leaks." in graded(answer)[-1][1]
    assert "It crashes." in read_answer('It crashes.\n{"findings": []}', []).summary
    assert graded('Is {"findings": []} right? No.\n</think>\n- High: A') == [("high", "A")]
