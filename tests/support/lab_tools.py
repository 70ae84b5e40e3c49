"""A server made with the mcp package. Run as a script, it speaks over stdio."""

import base64
import os

import anyio
from mcp.server.mcpserver import Context, Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import CallToolResult, TextContent, ToolAnnotations

PNG = (
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJ"
    "AAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def lab_server(name="lab", **options):
    """The server's `log` lists what its slow tool went through."""
    server = MCPServer(name, log_level=None, **options)
    server.log = []

    @server.tool(annotations=ToolAnnotations(read_only_hint=True))
    async def add(a: int, b: int) -> int:
        """Add two whole numbers."""
        return a + b

    @server.tool()
    async def echo(text: str, times: int = 1) -> str:
        return text * times

    @server.tool()
    async def plot() -> Image:
        return Image(data=base64.b64decode(PNG), format="png")

    @server.tool()
    async def survey() -> CallToolResult:
        return CallToolResult(content=[TextContent(text="Surveyed.")], structured_content={"n": 7})

    @server.tool()
    async def complain() -> str:
        raise ToolError("\n".join(f"problem {number}" for number in range(6)))

    @server.tool()
    async def count(steps: int, context: Context) -> str:
        for step in range(1, steps + 1):
            await context.report_progress(step, steps, f"step {step}")
            await anyio.sleep(0.05)
        return "counted"

    @server.tool()
    async def hang(context: Context) -> str:
        server.log.append("started")
        try:
            await anyio.sleep_forever()
        finally:
            server.log.append("cancelled")

    @server.tool()
    async def whereabouts() -> dict:
        return {"pid": os.getpid(), "folder": os.getcwd(), "variables": sorted(os.environ)}

    return server


if __name__ == "__main__":
    lab_server().run()
