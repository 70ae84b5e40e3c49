"""The tool that runs code."""

from ipyopair.commands.call import Call
from ipyopair.commands.declare import tool
from ipyopair.core.messages import Image, Text
from ipyopair.core.permission import Access
lazy from ipyopair.pair.pair import Pair
lazy from ipyopair.pair.running import run_approved


class RunTool:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @tool(Access.RUN)
    def run_code(self, call: Call, code: str) -> list[Text | Image]:
        """Run Python in the user's kernel, once they have read and approved it.

        It works on their real variables, and adds no cell to the notebook. You get what it prints,
        the value of a last expression, its plots and its traceback. Magics and top-level await
        work. To look at data, prefer inspect_variable, which needs no approval.

        Args:
            code: A short piece of code that changes only what the user asked to have changed.
        """
        return run_approved(self._pair, call, code, "Run this code").parts


def install(pair: Pair) -> None:
    if pair.shell:
        pair.registry.add_declared(RunTool(pair))
