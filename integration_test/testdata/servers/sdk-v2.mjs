// A server on the official TypeScript SDK, v2: over stdio or, with the argument "http", on a free port that it prints.
import { createServer } from "node:http";
import { toNodeHandler } from "@modelcontextprotocol/node";
import { createMcpHandler, McpServer } from "@modelcontextprotocol/server";
import { serveStdio } from "@modelcontextprotocol/server/stdio";
import { z } from "zod";

function build() {
	const server = new McpServer({ name: "v2", version: "2" });
	const word = z
		.string()
		.refine((text) => text !== "quiet")
		.meta({ "x-mcp-header": "Word" });
	server.registerTool("shout", { inputSchema: z.object({ word }) }, (args) => ({
		content: [{ type: "text", text: args.word.toUpperCase() }],
	}));
	return server;
}

if (process.argv[2] === "http") {
	const http = createServer(toNodeHandler(createMcpHandler(build)));
	http.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: http.address().port })));
	process.stdin.resume().on("end", () => process.exit());
} else {
	serveStdio(build);
}
