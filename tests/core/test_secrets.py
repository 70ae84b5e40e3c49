import base64
import configparser
import random
from types import SimpleNamespace

import pytest

from ipyopair.core import secrets
from ipyopair.core.secrets import PLACEHOLDER, find_secrets, learn_secrets, redact, redact_data

RANDOM = "q8Zr2LmX0vTn4KpW7sYb"
KEY_BODY = base64.encodebytes(random.Random(1).randbytes(200)).decode()


@pytest.fixture(autouse=True)
def nothing_known(monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ('api_key = "§"', RANDOM),
        ("key = '§'", "9f86d081884c7d659a2feaa0c55ad015"),
        ('API_TOKEN = "§"', "tok-planted-12345"),
        ('SERVICE_KEY: str = "§"', "hunter2hunter2"),
        ('os.environ["OPENAI_KEY"] = "§"', RANDOM),
        ('os.environ.setdefault("DB_PASSWORD", "§")', "tiger-lily"),
        ('reader.option("password", "§").load()', "Summer2024!"),
        ('conf.set("fs.azure.account.key", "§")', RANDOM + "=="),
        ('connect(user="ann", password="§")', "swordfish"),
        ('password = "§"', "correct horse battery staple"),
        ('password = "§"', "password123"),
        ('password = "§"', "p4$$w0rd's"),
        ('if password == "§":', "swordfish"),
        ("DB_PASSWORD=§\nDB_HOST=db", "swordfish"),
        ("DB_PASSWORD=§\r\nDB_HOST=db", "a(b)c&d;e,f[9"),
        ("export AWS_SECRET_ACCESS_KEY=§", "wJalrXUtnFEMI/K7MDENG/bPxRfiCY" + "Zq8Zr2LmX0"),
        ("%env WANDB_API_KEY §", RANDOM),
        ("env: DB_PASS=§", "hunter22"),
        ("!tool login --token §", RANDOM),
        ("!tool --password=§ run", "swordfish"),
        ("!curl -u ann:§ https://example.invalid", "hunter22"),
        ("db:\n  user: ann\n  password: §\n", "swordfish"),
        ("db:\n  password: §  # rotate\n", "s3cr3t-Pa55"),
        ("[default]\naws_secret_access_key = §\n", RANDOM),
        ('{"client_secret": "§", "id": 1}', "abc~def.ghi"),
        ('"{\\"password\\": \\"§\\"}"', "swordfish"),
        ("{'user': 'ann', 'password': '§'}", "swordfish"),
        ("Settings(host='db', password='§')", "swordfish"),
        ("<password>§</password>", "s3cr3t-Pa55"),
        ("postgresql://ann:§@db:5432/sales", "p@ss:w0rd"),
        ("postgresql://ann@server:§@db/sales", "swordfish"),
        ("redis://:§@cache", "swordfish"),
        ("mysql://ann:§@db", "%40secret1"),
        ('"Server=db;Uid=ann;Pwd=§;Encrypt=yes"', "swordfish"),
        ('"host=db user=ann password=§ dbname=x"', "swordfish"),
        ("AccountName=a;AccountKey=§;Suffix=x", RANDOM + "+/=="),
        ("https://example.invalid/v1?q=1&api_key=§&page=2", RANDOM),
        ('query = "select 1; password=§"', "hunter22"),
        ("Authorization: Basic §", "YW5uOnN3b3JkZmlzaA=="),
        ("{'Authorization': 'Bearer §'}", RANDOM),
        ('headers["Authorization"] = "token §"', RANDOM),
        ("X-API-Key: §", RANDOM),
        ("Cookie: §", f"session={RANDOM}; theme=dark"),
        ('requests.get(url, auth=("ann", "§"))', "swordfish"),
        ('smtp.login("ann", "§")', "swordfish"),
        ("machine db login ann password §", "swordfish"),
        ("Incorrect API key provided: §.", "sk-" + "proj-" + RANDOM),
        ("0  §  ann", "ghp_" + RANDOM * 2),
        ('API_KEY = (\n    "§"\n)', RANDOM),
        ('connect(password=\n    "§")', "swordfish"),
        ('password: Optional[str] = "§"', "swordfish"),
        ('def f(api_key: str | None = "§"):', RANDOM),
        ('API_KEY: Final = "§"', RANDOM),
        ('api_key = SecretStr("§")', RANDOM),
        ('PASSWORD = """§"""', "swordfish"),
        ('password = f"§"', "swordfish"),
        ('password <- "§"', "swordfish"),
        ("CREATE USER ann WITH PASSWORD '§';", "swordfish"),
        ("CREATE USER ann IDENTIFIED BY '§';", "swordfish"),
        ("postgresql+psycopg://ann:§@db/x", "p/ss#w0rd"),
        ("https://§@git.example.invalid/x.git", RANDOM),
        ("jdbc:oracle:thin:ann/§@db:1521/x", "swordfish"),
        ("Uid=ann;Pwd={§};", "sword;fish"),
        ('conf.set("fs.azure.account.key.a.dfs.core.windows.net", "§")', RANDOM + "=="),
        ("- name: DB_PASSWORD\n  value: §\n", "swordfish"),
        ("password: >-\n  §\n", "swordfish"),
        ("[db]\npassword = §\n", "correct horse battery staple"),
        ("db:5432:sales:ann:§\n", "swordfish"),
        ("user;password\r\nann;§\r\n", "sword,fish"),
        ("user\tpassword\tage (years)\nann\t§\t3", "sword fish"),
        ('"Lee, Ann",password\nann,"§"\n', "sword,fish"),
        ("  user   password  age\n0  ann  §    3\n1  bob        NaN    4", "swordfish"),
        ("Users:\n  user   password\n0  ann  §", "swordfish"),
        ("id §", "AKIA" + "IOSFODNN7EXAMPLE"),
    ],
)
def test_a_credential_is_hidden_and_nothing_else(template, secret):
    hidden = redact(template.replace("§", secret))
    assert hidden == template.replace("§", PLACEHOLDER)
    assert redact(hidden) == hidden


@pytest.mark.parametrize(
    "text",
    [
        'key = "customer_id"',
        'sort_key = "created_at_2024"',
        'batch_key="sample_id_2", obs_key="leiden_0.5"',
        'cache_key = "9f86d081884c7d659a2feaa0c55ad015"',
        'commit = "9f86d081884c7d659a2feaa0c55ad0159f86d081"',
        'password_hash = "9f86d081884c7d659a2feaa0c55ad015"',
        's3.get_object(Bucket="b", Key="runs/2024/a8f3c2d19b7e.parquet")',
        'pad_token="<|endoftext|>", eos_token="[SEP]x", unk_token="unknown1"',
        'tokenizer = load("bert-base-uncased-v2"); max_tokens=100000',
        'token_pattern=r"(?u)\\b\\w\\w+\\b"',
        '{"token": "running", "tokens": "running2"}',
        '{"prompt_tokens": 1234567, "total_token": 12345678}',
        'first_pass = "coarse"',
        'api_key = os.environ["OPENAI_API_KEY"]',
        'API_KEY=os.getenv("API_KEY")',
        "PASSWORD=settings.db_password",
        "connect(password=db_password, token=access_token2)",
        "connect(user=user, password=password)",
        "connect(password=args.password)",
        'password = getpass("Password: "); print("Password:", shown, "ok")',
        "def login(password: SecretStr, token: Optional[str] = None):",
        '{"password": password, "secret": secret_value}',
        "    password: The password to use.",
        'api_key = "YOUR_API_KEY"',
        'api_key = "<your key here>"',
        'api_key="ollama"',
        'api_key_env = "LAB_KEY"',
        'password = "${DB_PASSWORD}"',
        'url = f"postgresql://{user}:{password}@{host}/db"',
        "postgresql://user:password@localhost/db",
        "http://localhost:8888?mail=ann@example.invalid",
        'headers = {"Authorization": f"Bearer {token}"}',
        'df[["password", "username"]]; df.select("password", "username")',
        'credentials = "service-account-2024.json"',
        "password    object\ntoken       float64\nsecret: 0.123456",
        "def sign(key: RSAPrivateKey, auth: OAuth2Session): sorted(a, key=font.getGlyphID)",
        'key_re = r"(?P<key>[^)]*)x9"; META_KEY = "io.example/clientInfo"',
        "PWD=/home/ann/project",
        'if line.startswith("-----BEGIN PRIVATE KEY-----"):\n    pass',
        'class Password:\n    """salted-hash holder"""',
        'password = f"pre{self.parts[0]!r}"',
        'def f(password: str, mode="strict-mode"):',
        "password = given if given else stored",
        'f"Uid={user};Pwd={settings.password};"',
        "git+ssh://git@git.example.invalid:team/tool.git@v1",
        "mysql://db:3306/sales?mail=ann@example.invalid",
        "abfss://landing-zone-for-2024-data@account.example.invalid",
        "def f():\n    return password\nconnect(  user_name1)",
        "connect(user,password,host)\nprint(first,second2,third)",
        '{"password": "string"}',
        "import os, secret\nimport sys, helpers2024\n",
        "import sklearn  # sk-learn-compatible-estimators",
    ],
)
def test_ordinary_code_and_data_are_left_alone(text):
    assert find_secrets(text) == []


def test_a_variable_that_was_taken_for_a_password_stays_elsewhere():
    assert redact("password1 = ask()\npassword = password1").startswith("password1 = ask()")


def test_a_picture_is_left_alone():
    picture = base64.b64encode(random.Random(2).randbytes(1_000_000)).decode()
    assert find_secrets(f'{{"image/png": "{picture}", "text/plain": "<Figure>"}}') == []


@pytest.mark.parametrize("end", ["-----END RSA PRIVATE KEY-----", ""])
def test_a_private_key_is_hidden_whole_and_keeps_the_line_numbers(end):
    text = f"a\n-----BEGIN RSA PRIVATE KEY-----\n{KEY_BODY}{end}\nb = 1"
    hidden = redact(text)
    assert hidden.split() == ["a", *PLACEHOLDER.split(), "b", "=", "1"]
    assert hidden.count("\n") == text.count("\n")


def test_known_values_are_hidden_in_every_spelling():
    learn_secrets(
        {
            "db_password": "a b\\c/d9",
            "config": {"db": {"password": "swordfish"}},
            "options": SimpleNamespace(api_key=RANDOM),
            "api_keys": ["first-key-001"],
            "url": "postgresql://ann:tiger-1ily@db/x",
            "key": "customer_id",
        }
    )
    shown = [
        "a b\\c/d9",
        "a b\\\\c/d9",
        "a%20b%5Cc%2Fd9",
        "swordfish",
        "first-key-001",
        "tiger-1ily",
    ]
    assert {redact(text) for text in shown} == {PLACEHOLDER}
    assert redact(f"0  {RANDOM[:15]}...") == f"0  {PLACEHOLDER}..."
    assert redact("customer_id swordfishes") == "customer_id swordfishes"


def test_settings_are_searched_deeply_and_a_long_start_is_hidden():
    parser, looped = configparser.ConfigParser(), {"password": "looped-99"}
    parser.read_dict({"db": {"password": "parsed-99"}})
    looped["self"] = looped
    nested = {"a": {"b": {"c": {"secret": "nested-99"}}}, "users": [{"password": "listed-99"}]}
    learn_secrets({"p": parser, "l": looped, "n": nested, "api_key": RANDOM.encode()})
    shown = ["looped-99", "parsed-99", "nested-99", "listed-99", RANDOM, RANDOM[:17]]
    assert {redact(text) for text in shown} == {PLACEHOLDER}


def test_a_csv_column_of_credentials_is_hidden():
    table = 'name,Secret access key,key\r\n"Lee, Ann",§,customer_id\r\nBob,"§",x\r\n'
    assert redact(table.replace("§", RANDOM)) == table.replace("§", PLACEHOLDER)


def test_the_environment_is_learnt(monkeypatch):
    monkeypatch.setenv("WAREHOUSE_TOKEN", RANDOM)
    monkeypatch.setenv("DATABASE_URL", "postgresql://ann:tiger-1ily@db/x")
    secrets.learn_environment()
    assert redact(f"{RANDOM} tiger-1ily") == f"{PLACEHOLDER} {PLACEHOLDER}"


def test_data_is_redacted_by_its_keys():
    data = {"password": "swordfish", "rows": [{"key": "customer_id"}]}
    assert redact_data(data) == {"password": PLACEHOLDER, "rows": [{"key": "customer_id"}]}
