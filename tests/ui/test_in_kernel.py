"""A cell's screen in a real kernel, with the scripted model."""

from tests.support.model_server import call, cut, say, stall


def plain(result):
    return [output.get("text") or output["data"]["text/plain"] for output in result.outputs]


def test_a_turn_is_saved_as_ordinary_outputs_in_order(kernel, server):
    server.script(["Let me see.", call("run_code", code="print('in between')")], "It is $5.")
    result = kernel.say("Go", ["y"]).check()
    shown = plain(result)
    wanted = ["Let me see.", "→ run_code", "print('in between')", "Approved", "in between\n"]
    assert [text for text in shown if text in (*wanted, "It is $5.")] == [*wanted, "It is $5."]
    assert all(text.strip() for text in shown)
    displays = [output["data"] for output in result.outputs if "data" in output]
    assert all(set(data) == {"text/markdown", "text/plain"} for data in displays)
    assert r"It is \\$5." in result.markdown

    server.script(call("run_code", code="1"))
    headless = kernel.say("Again", stdin=False)
    assert not headless.ok and "nobody" in headless.error


def test_stalls_retries_and_long_answers(kernel, server):
    server.script(stall(["Before", " the", " stall"]))
    stalled = kernel.say("Go", interrupt_when=lambda result: "Before the stall" in result.text)
    assert not stalled.ok and "Before the stall\n(partial reply)" in stalled.text

    server.script(cut("Thrown away"), "Kept")
    retried = kernel.say("Again").check()
    assert "Kept" in plain(retried) and "Thrown away" not in retried.text
    assert all(plain(retried))

    chunks = [f" w{n}" + ("" if n % 50 else ".\n\n") for n in range(5000)]
    server.script(say(chunks))
    assert "".join(chunks) in "".join(plain(kernel.say("At length").check()))
    assert "ipyopair-cell" not in kernel.value("__import__('threading').enumerate()")
