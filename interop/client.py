"""Usage: python client.py CALLS (URL | COMMAND...)

Makes the calls, a JSON list of [tool, arguments], and prints what the server answers.
"""

import asyncio
import json
import sys

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client


async def main(calls: str, target: str, *args: str) -> None:
    transport = (
        streamable_http_client(target)
        if target.startswith("http://")
        else stdio_client(StdioServerParameters(command=target, args=list(args)))
    )
    async with transport as streams, ClientSession(streams[0], streams[1]) as session:
        print((await session.initialize()).model_dump_json())
        print((await session.list_tools()).model_dump_json())
        for name, arguments in json.loads(calls):
            print((await session.call_tool(name, arguments)).model_dump_json())


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
