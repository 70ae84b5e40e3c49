"""The tools that look at variables."""

from typing import Literal

from ipyopair.commands.call import Call, Input
from ipyopair.commands.declare import tool
from ipyopair.core.messages import Text
from ipyopair.core.permission import Access
lazy from ipyopair.kernel.kinds import data_variables
lazy from ipyopair.kernel.lookup import look_up
lazy from ipyopair.kernel.questions import answer
lazy from ipyopair.kernel.summaries import summary
lazy from ipyopair.pair.pair import Pair

Question = Literal["overview", "rows", "statistics", "value_counts", "nulls", "duplicates"]

_MOST_ROWS = 200
_MOST_SUMMARIES = 200


class VariableTools:
    def __init__(self, pair: Pair) -> None:
        self._pair = pair

    @tool(Access.READ)
    def list_variables(self, call: Call, containing: str = "") -> list[Text]:
        """List the kernel's variables, with their types, shapes and columns.

        Args:
            containing: List only the names that contain this.
        """
        variables = data_variables(self._pair.shell)
        names = [name for name in variables if containing.lower() in name.lower()]
        shown = {name: variables[name] for name in names[:_MOST_SUMMARIES]}
        lines = [summary(name, value) for name, value in shown.items()]
        if rest := names[_MOST_SUMMARIES:]:
            lines.append(Text(f"{len(rest):,} more: {', '.join(rest)}"))
        return lines or [Text("There are no such variables." if containing else "There are none.")]

    @tool(Access.READ)
    def inspect_variable(
        self,
        call: Call,
        name: str,
        question: Question = "overview",
        columns: list[str] | None = None,
        start: int = 0,
        count: int = 10,
    ) -> Text:
        """Look at a variable's data. It needs no approval, and its figures cover every row.

        Frames, series and arrays answer each question; other values show what they hold. Nothing
        lazy is computed.

        Args:
            name: A variable, or a part of one: df, splits["train"], model.coef_. It is no code.
            question: The overview answers all the others in brief.
            columns: Only these columns. For duplicates, the ones that make up the key.
            start: The first row or item; a negative number counts from the end.
            count: How many rows, items or commonest values, up to 200.
        """
        root, last_name, value = look_up(name, call.namespace)
        call.ledger.inputs.add(Input("variable", root))
        return answer(
            last_name, value, question, columns or (), start, max(1, min(count, _MOST_ROWS))
        )


def install(pair: Pair) -> None:
    if pair.shell:
        pair.registry.add_declared(VariableTools(pair))
