from ipyopair.core.messages import Image
from ipyopair.notebook.outputs import output_images, outputs_text
from tests.support.desk import KEY
from tests.support.notebooks import picture, printed, raised, shown

LIBRARY = "File /env/site-packages/pandas/core.py:{0}, in get(key)\n   1 pad\n-> {0} inner{0}()"
ERROR = raised(
    "KeyError",
    "'VALUE'",
    "\x1b[31m" + "-" * 70 + "\x1b[0m",
    "Cell In[3], line 2\n      1 x = 1\n----> 2 df[name]\n        name = 'VALUE'",
    *(LIBRARY.format(number) for number in range(30)),
    "\x1b[31mKeyError\x1b[0m: 'VALUE'",
)


def test_a_traceback_keeps_the_users_frame_and_the_error_beside_a_flood():
    text = outputs_text([printed("noise\n" * 100_000), ERROR], 1000).text
    assert len(text) < 1100
    assert "----> 2 df[name]" in text
    assert text.endswith("-> 29 inner29()\nKeyError: 'VALUE'")
    assert "inner5()" not in text


def test_the_form_without_values_holds_only_code_and_kinds():
    safe = outputs_text([printed("VALUE"), shown({"text/plain": "VALUE"}), ERROR], 1000)
    assert safe.without_values == (
        "[withheld: stdout, result]\n----> 2 df[name]\nKeyError: [message withheld]"
    )


def test_a_secret_is_hidden_before_the_cut_and_across_pieces_of_a_stream():
    outputs = [printed("x " * 20 + KEY[:15]), printed(KEY[15:] + " y" * 500)]
    assert KEY[:12] not in outputs_text(outputs, 90).text


def test_rich_outputs_become_their_words():
    page = {"text/html": "<style>p{}</style><p>1 &lt; 2</p>", "text/plain": "<IPython.HTML object>"}
    outputs = [printed("10%\r50%\r100%\n"), shown(page), picture(size=8)]
    assert outputs_text(outputs, 500).text == "100%\n1 < 2\n[a picture]"
    assert output_images(outputs) == [Image("image/png", "A" * 8)]
