"""Keeping hosted users' requests away from the host's own network."""

import ipaddress
import socket

import anyio
import httpx2

from ipyopair.core.errors import OpairError

_GLOBAL_IPV6 = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")
# Not public, although some versions of Python say so. The second is Azure's platform address.
_SPECIAL = [ipaddress.ip_network(block) for block in ("192.0.0.0/24", "168.63.129.16/32")]


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet. An IPv4 address inside IPv6 counts as such."""
    ip = ipaddress.ip_address(address)
    if isinstance(ip, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        if inner := ip.ipv4_mapped or ip.sixtofour or translated:
            return is_public(str(inner))
        return ip.is_global and ip in _GLOBAL_IPV6 and not ip.teredo
    return ip.is_global and not ip.is_multicast and not any(ip in block for block in _SPECIAL)


class PublicOnly(httpx2.AsyncHTTPTransport):
    """Connects to the very address that it has checked, so a name cannot change in between."""

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        *others, last = await _public_addresses(request.url.raw_host.decode())
        for address in others:
            try:
                return await super().handle_async_request(_pinned(request, address))
            except httpx2.ConnectError, httpx2.ConnectTimeout:
                continue
        return await super().handle_async_request(_pinned(request, last))


async def _public_addresses(host: str) -> list[str]:
    try:
        found = await anyio.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise httpx2.ConnectError(str(error)) from error
    addresses = list(dict.fromkeys(entry[4][0] for entry in found))
    if not addresses or not all(map(is_public, addresses)):
        raise OpairError(
            f"Refused to connect to {host}: it is a private address, not a public one.\n"
            "Use a server on the public internet, or ask the host for allow_private_urls=True."
        )
    return addresses


def _pinned(request: httpx2.Request, address: str) -> httpx2.Request:
    """The request sent to this address. Its Host header and its TLS name stay as they were."""
    return httpx2.Request(
        request.method,
        request.url.copy_with(host=address),
        headers=request.headers,
        stream=request.stream,
        extensions={**request.extensions, "sni_hostname": request.url.raw_host.decode()},
    )
