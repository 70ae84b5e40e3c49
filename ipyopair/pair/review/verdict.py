"""Whether words say that a change is fine. An exit code hangs on it, so a doubt means no."""

import re

_FAULT = (
    r"(?:issue|problem|finding|bug|concern|error|defect|fault|regression|mistake|risk|objection"
    r"|comment|blocker|leak|leakage)s?"
)
_FOUND = r"(?:(?:were|was|is|are) )?(?:found|detected|identified|noted|spotted|to report|here)"
_CHANGE = (
    r"(?:(?:the|this|these|your) )?(?:\w+ )?(?:change|diff|code|commit|patch|pr|pull request)s?"
)
_END = r"\s*(?:[^\w\s]|$)"  # of a clause
_NOT_FOUND = r"(?:not|\w+n't|cannot) (?:find|see|spot|identify|detect|notice|introduce)"
_NO_FAULT = (
    # "No error handling" and "no other issues" are complaints.
    rf"(?:(?:no|zero|0|without|{_NOT_FOUND} any) (?:(?!other|further|more)\w+ ){{0,2}}{_FAULT}"
    rf"(?: or \w+)?(?: {_FOUND}|(?= (?:in|at all|with th\w+)\b|{_END}))"
    r"|found nothing|no (?:changes|action) (?:is |are )?(?:needed|required)"
    rf"|(?:nothing|{_NOT_FOUND} anything) (?:to \w+|wrong|found|of note|stands out|concerning))"
)
_GOOD = r"(?:good|fine|correct|right|ok|okay|clean|safe|great|sound|clear|harmless|reasonable)"
_IS_GOOD = (
    rf"(?:looks?|seems?|appears?|is|are|all) (?:all )?(?:{_GOOD}|in order)"
    rf"(?= (?:to|overall|now|and|as)\b|{_END})"  # not "looks good because of a leak"
)
_NOD = (
    rf"(?:{_GOOD}|nice|lgtm|approved?|pass(?:ed)?|ship it|done|complete|reviewed|success|[👍✅✓])"
)

# About any part of the change: "The join is correct."
_REASSURING = re.compile(rf"\b(?:{_NO_FAULT}|{_IS_GOOD}|lgtm)\b|^\W*(?:none|no|nothing)\W*$")
# About all of it: "Looks good to me", "I found no bugs in this diff".
_VERDICT = re.compile(
    rf"\b{_NO_FAULT}\b(?! (?:in|with) (?!{_CHANGE}\b))|\blgtm\b"
    rf"|(?:^|[,:—–] ?|\band )\W*(?:(?:{_CHANGE}|this|it|that|everything|overall) )?{_IS_GOOD}\b"
    rf"|^\W*(?:(?:review|verdict|status|result|decision|overall)\W+)?{_NOD}"
    r"(?: (?:(?:to|by) me|to go|to merge|work|job|change))?\W*(?:thanks\W*)?$"
)
# These hold words of doubt, but praise the change.
_PRAISE = re.compile(
    r"\b(?:fixes|resolves|(?:not|\w+n't) (?:affect|change|alter|break|introduce))\b"
    r"(?:(?! but )[^,:])*"
)
_DOUBT = re.compile(
    rf"\b(?:{_FAULT}|but|however|except|although|though|otherwise|apart|besides|other than|should"
    r"|must|consider|suggest\w*|recommend\w*|wrong\w*|incorrect\w*|leak\w*|fail\w*|breaks?|broken"
    r"|crash\w*|missing|unsafe|reject\w*|off by|not|\w+n't|cannot|never|nothing|unless)\b"
)
_FAULTS_NONE = re.compile(rf"\b{_FAULT}(?: found)?[:\n][\s-]*(?:none|0)\b")
_SENTENCE_END = re.compile(r"[.!;](?:\s|$)|\n")
_LONGEST = 5000  # characters; whoever writes more has something to say


def is_all_clear(words: str) -> bool:
    """The whole change or each part named is called fine, and nothing else sounds like a fault."""
    if len(words) > _LONGEST:
        return False
    plain = re.sub(r"[*`]", "", words.lower().replace("’", "'"))
    plain = re.sub(r"(?<=\w)[_-](?=\w)", " ", plain)
    plain = _FAULTS_NONE.sub("no findings", plain)
    sentences = [one.strip() for one in _SENTENCE_END.split(plain) if one.strip()]
    if not sentences or any(map(_has_doubt, sentences)):
        return False
    return any(map(_VERDICT.search, sentences)) or all(map(_REASSURING.search, sentences))


def _has_doubt(sentence: str) -> bool:
    is_heading = re.fullmatch(rf"#+ (?:review )?{_FAULT}|{_FAULT}:", sentence)
    return not is_heading and bool(_DOUBT.search(_PRAISE.sub("", _REASSURING.sub("", sentence))))
