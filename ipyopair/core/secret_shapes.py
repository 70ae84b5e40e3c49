"""Patterns for credentials that a prefix or a place gives away: their kind, marker and regex."""

_START = r"(?<![A-Za-z0-9])"
_KEY_END = r"-----END [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
_QUOTED_PAIR = r"""\(\s{0,40}["'][^"'\n]{0,200}["'],\s{0,40}["']([^"'\n]{4,500})["']"""
# A shape is searched for only where its marker occurs, which keeps large texts fast.
# Group 1 is the secret.
SHAPES: tuple[tuple[str, str, str], ...] = (
    (
        "private key",
        "PRIVATE KEY",
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?=[\s\S]{0,200}?[\w+/]{16})"
        rf"(?:(?:[^-]|-(?!----))*+{_KEY_END}|(?:[\s\\]*+[\w+/=]{{16,}}+)*+))",
    ),
    ("API key", "sk-", _START + r"(sk-(?=[\w-]{0,200}?[0-9A-Z]|[\w-]{0,20}?[a-z]{20})[\w-]{20,})"),
    ("Stripe key", "k_live_", _START + r"([sr]k_live_[A-Za-z0-9]{16,})"),
    ("Stripe key", "k_test_", _START + r"([sr]k_test_[A-Za-z0-9]{16,})"),
    ("AWS key", "AKIA", _START + r"(AKIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("AWS key", "ASIA", _START + r"(ASIA[A-Z0-9]{16})(?![A-Za-z0-9+/])"),
    ("Google key", "AIza", _START + r"(AIza[\w-]{35,})"),
    ("Google token", "ya29.", _START + r"(ya29\.[\w.-]{30,})"),
    ("Google secret", "GOCSPX-", r"(GOCSPX-[\w-]{20,})"),
    ("GitHub token", "gh", _START + r"(gh[pousr]_[A-Za-z0-9]{30,})"),
    ("GitHub token", "github_pat_", r"(github_pat_\w{30,})"),
    ("GitLab token", "glpat-", r"(glpat-[\w.-]{20,})"),
    ("Hugging Face token", "hf_", _START + r"(hf_[A-Za-z0-9]{30,})"),
    ("Groq key", "gsk_", _START + r"(gsk_[A-Za-z0-9]{30,})"),
    ("xAI key", "xai-", _START + r"(xai-[A-Za-z0-9]{40,})"),
    ("SendGrid key", "SG.", _START + r"(SG\.[\w-]{22}\.[\w-]{43})"),
    ("Slack token", "xox", _START + r"(xox[abeprs]-[\w-]{10,})"),
    ("Slack webhook", "hooks.slack.com/", r"hooks\.slack\.com/services/(T[\w/]{20,})"),
    ("Databricks token", "dapi", _START + r"(dapi[0-9a-f]{32})"),
    ("PyPI token", "pypi-", _START + r"(pypi-AgE[\w-]{30,})"),
    ("npm token", "npm_", _START + r"(npm_[A-Za-z0-9]{36})"),
    ("signed token", "eyJ", r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,})"),
    ("bearer token", "earer ", r"[Bb]earer (?=[\w.~+/-]{0,200}?\d)([\w.~+/-]{16,}=*)"),
    (
        "authorization header",
        "uthorization",
        r"""uthorization\\?["']?\]?[ ]?[:=,][ ]?\\?["']?"""
        r"(?i:basic|bearer|token|apikey|api-key) ([\w.~+/:-]{12,}=*)",
    ),
    (
        "cookie",
        "ookie",
        r"""\b[Cc]ookie["']?: ?["']?(?=[^\n"']{0,500}?=[\w%.+/-]{16})"""
        r"""([\w-]{1,60}=[^\n"']{1,4000})""",
    ),
    (
        "password in a URL",
        "://",
        r"""://[^\s/:'"]{0,200}+:(?!\d+[?,;#]|(?i:pass|password|token)@)([^\s/'"]{1,200})@""",
    ),
    (
        "password in a URL",  # database drivers accept a slash in it
        "://",
        r"(?:sql|db|postgres|redis|snowflake|oracle|redshift)[\w+]{0,30}+://"
        r"""[\w.-]{0,200}+:(?!\d++/)([^\s/'"@]{1,200}+/[^\s'"@]{0,200}+)@""",
    ),
    ("token in a URL", "://", r"https?://(?=[A-Za-z]{0,200}+\d)([A-Za-z0-9]{20,200}+)@"),
    ("password in a URL", "jdbc:oracle:", r"jdbc:oracle:\w{1,20}+:\w{1,100}+/([^\s@]{4,200}+)@"),
    ("password", "={", r"(?i:pwd|password)=\{(?=[^}\n]{0,200}?[;@#$%^&*])([^}\n]{4,200}+)\}"),
    ("password", "IDENTIFIED BY", r"""IDENTIFIED BY ["']([^"'\n]{4,200}+)["']"""),
    ("password", ":5432:", r"(?m)^[\w.*-]{1,200}+:5432:(?:[\w.@*-]{1,100}+:){2}(\S{4,200}+)"),
    (
        "Azure key",
        "account.key.",
        r"""account\.key\.[\w.{}-]{1,200}+["'\s,:=]{1,40}+([A-Za-z0-9+/]{20,}+=++)""",
    ),
    ("signature in a URL", "ig", r"[?&](?:sig|X-Amz-Signature|X-Goog-Signature)=([\w%+/=-]{20,})"),
    ("password", "curl ", r"""\s(?:-u|--user) ["']?[\w.@-]{1,100}:([^\s"'$]{4,200})"""),
    ("password", "auth=(", r"auth=" + _QUOTED_PAIR),
    ("password", "Auth(", r"Auth" + _QUOTED_PAIR),
    ("password", ".login(", r"\.login" + _QUOTED_PAIR),
    ("password", "machine ", r"\blogin \S{1,100}\s{1,20}password (\S{4,200})"),
)
