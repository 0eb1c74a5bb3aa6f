// Usage: node client.mjs CALLS (URL | COMMAND…)
// Makes the calls, a JSON list of [tool, arguments], and prints what the server answers.
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";

const [calls, target, ...args] = process.argv.slice(2);
const client = new Client({ name: "interop", version: "1" }, { versionNegotiation: { mode: "auto" } });
await client.connect(
  target.startsWith("http://")
    ? new StreamableHTTPClientTransport(new URL(target))
    : new StdioClientTransport({ command: target, args }),
);
console.log(JSON.stringify(await client.listTools()));
for (const [name, input] of JSON.parse(calls)) {
  console.log(JSON.stringify(await client.callTool({ name, arguments: input })));
}
await client.close();
