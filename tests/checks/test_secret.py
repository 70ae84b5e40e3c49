import pytest

from ipyopair.core.cells import Cell
from tests.support.checks import found

KEY = "sk-" + "a1B2c3D4" * 4


@pytest.mark.parametrize(
    "cell",
    [
        f"client = Client('{KEY}')",
        f"%env SERVICE={KEY}",
        f"!curl -H 'Authorization: Bearer {KEY}'",
        f"broken ( {KEY}",
        Cell("", "markdown", f"Use {KEY}"),
        Cell("", "code", "1", [{"output_type": "stream", "text": ["a\n", KEY]}]),
        Cell("", "code", "1", [{"output_type": "display_data", "data": {"text/plain": KEY}}]),
        Cell("", "code", "1", [{"output_type": "error", "ename": "E", "evalue": KEY}]),
    ],
)
def test_a_credential_is_found_and_never_repeated(cell):
    [finding] = found("secret", cell)
    assert KEY[3:12] not in repr(finding)


@pytest.mark.parametrize(
    "source",
    [
        "key = 'customer_id'",
        'var at = hash.substring("access_token=".length+1).split("&")[0];',
        "# pw: 0.00760%",
        "key = 'max_depth=%s' % depth",
        "connect(password='',database='world')",
        f"key = '{KEY}'  # an example that will not work",
        "url = 'https://books.example/read?id=7&sig=" + "a1B2c3D4" * 3 + "'",
        "api_key = os.environ['API_KEY']",
        "api_key = 'sk-YOUR_API_KEY_GOES_IN_THIS_PLACE'",
        "url = 'postgresql://user:password@host/db'",
        "url = 'postgresql://scott:tiger@localhost/db'",
        f"key = '{KEY}'  # opair: ignore[secret]",
    ],
)
def test_stand_ins_are_no_credentials(source):
    assert found("secret", source) == []


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("<!DOCTYPE html><script>CONFIG</script></html>", 0),
        ('{"content": "<html lang=en><script>CONFIG', 0),
        ('<td><div class="job">CONFIG</div></td>', 0),
        ("CONFIG", 1),
        ("CONFIG\n<html></html>", 1),
        ("<html></html>\nCONFIG", 1),
    ],
)
def test_the_keys_in_a_downloaded_page_are_not_the_users(text, count):
    text = text.replace("CONFIG", '{"apiKey": "' + "9f3a6be0" * 4 + '"}')
    cell = Cell("", "code", "print(page)", [{"output_type": "stream", "text": text}])
    assert len(found("secret", cell)) == count


@pytest.mark.parametrize(
    ("names", "count"),
    [
        (["jobKey", "csrfToken", "nextPageToken"], 0),
        (["jobKey", "client_secret"], 1),
        (["SERVICE_TOKEN"], 1),
        (["api_key", "access_token", "password"], 1),
    ],
)
def test_an_output_is_reported_once_and_only_for_a_sure_name(names, count):
    text = str({name: f"{n}f3a6be09c41d7e2" * 2 for n, name in enumerate(names)})
    cell = Cell("", "code", "reply", [{"output_type": "stream", "text": text}])
    assert len(found("secret", cell)) == count
