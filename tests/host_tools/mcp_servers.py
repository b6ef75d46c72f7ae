"""Servers of the official SDK. Run as a program, this is the shop, over stdio."""

import json
import os

from mcp import types
from mcp.server import Server
from mcp.server.mcpserver import MCPServer
from typing_extensions import TypedDict

READ_ONLY = types.ToolAnnotations(read_only_hint=True)


def runtime():
    server, basket = MCPServer("shop"), []

    class Item(TypedDict):
        name: str
        price: int

    @server.tool(annotations=READ_ONLY)
    def search(words: str, limit: int = 2) -> list[Item]:
        """Find items."""
        return [{"name": f"{words} {number}", "price": number} for number in range(limit)]

    @server.tool(annotations=READ_ONLY)
    def surroundings() -> dict[str, int | list[str]]:
        return {"pid": os.getpid(), "variables": [f"{name}={value}" for name, value in os.environ.items()]}

    @server.tool()
    def buy(name: str) -> int:
        basket.append(name)
        return len(basket)

    @server.tool()
    def crash() -> None:
        os.write(2, b"the shelf fell")
        os._exit(3)

    return server


def wiki():
    """Its schemas are written by hand, and it lists one tool a page."""
    loose = {
        "type": "object",
        "properties": {"page-size": {}, "from": {"description": "no type"}},
        "required": ["from"],
    }
    tools = [
        types.Tool(name=name, description="Look pages up.", input_schema=loose, annotations=READ_ONLY)
        for name in ("search", "open", "pages.fail", "picture")
    ]

    async def list_tools(_, page):
        number = int(page.cursor or 0) if page else 0
        following = str(number + 1) if number + 1 < len(tools) else None
        return types.ListToolsResult(tools=[tools[number]], next_cursor=following)

    async def call_tool(_, call):
        if call.name == "picture":
            return types.CallToolResult(content=[types.ImageContent(data="UE5H", mime_type="image/png")])
        text = types.TextContent(text=json.dumps(call.arguments))
        return types.CallToolResult(content=[text], is_error=call.name == "pages.fail")

    return Server("wiki", on_list_tools=list_tools, on_call_tool=call_tool)


if __name__ == "__main__":
    print("a banner that is no message", flush=True)
    runtime().run()
