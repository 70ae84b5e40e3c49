"""Comm messages during a cell, with a plain client in the browser's place."""

from tests.support.kernel import wait_until

SET_UP = """import comm
from ipyopair.ui.comms import deliver_while_waiting
heard = []
for name in ("ours", "other"):
    comm.create_comm(comm_id=name).on_msg(lambda m: heard.append(m["content"]["comm_id"]))"""
WAIT = """with deliver_while_waiting(get_ipython(), {"ours"}) as wait:
    open("waiting", "w").close()
    while not heard:
        wait(0.1)
heard.append("end of the cell")"""


def test_only_the_named_comm_is_heard_and_the_rest_keeps_its_order(kernel, project):
    kernel.run(SET_UP).check()
    kernel.client.execute(WAIT)
    wait_until((project / "waiting").exists)

    def send(comm_id):
        message = kernel.client.session.msg("comm_msg", {"comm_id": comm_id, "data": {}})
        kernel.client.shell_channel.send(message)

    send("other")
    kernel.client.execute("heard.append('queued cell')")
    send("ours")
    assert kernel.value("heard") == "['ours', 'end of the cell', 'other', 'queued cell']"


def test_unloading_takes_the_tap_and_the_comm_away(start_kernel):
    kernel = start_kernel(load=False)
    state = "(k := get_ipython().kernel).shell_stream._recv_callback, [*k.comm_manager.comms]"
    before = kernel.value(state)
    kernel.run("%load_ext ipyopair\n%reload_ext ipyopair").check()
    assert kernel.value(state) != before
    kernel.run("%unload_ext ipyopair").check()
    assert kernel.value(state) == before
