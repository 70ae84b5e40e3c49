"""Outside tool servers. The pair's user may start programs and reach their own network."""

from ipyopair.sdk.servers import Servers
lazy from ipyopair.pair.pair import Pair


def install(pair: Pair) -> None:
    Servers(pair, programs=True, private_urls=True)
