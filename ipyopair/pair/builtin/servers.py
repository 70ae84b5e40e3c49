"""Outside tool servers. The pair's user may start programs and reach their own network."""

from typing import TYPE_CHECKING

from ipyopair.sdk.servers import Servers

if TYPE_CHECKING:
    from ipyopair.pair.pair import Pair


def install(pair: Pair) -> None:
    Servers(pair, programs=True, private_urls=True)
