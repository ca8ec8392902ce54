// A server on the official TypeScript SDK, v1: over stdio or, with the argument "http", on a free port that it prints.
import { randomUUID } from "node:crypto";
import { createServer } from "node:http";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { SSEServerTransport } from "@modelcontextprotocol/sdk/server/sse.js";
import { StdioServerTransport } from "@modelcontextprotocol/sdk/server/stdio.js";
import { StreamableHTTPServerTransport } from "@modelcontextprotocol/sdk/server/streamableHttp.js";
import { z } from "zod";

function build() {
	const server = new McpServer({ name: "v1", version: "1" });
	server.registerTool("shout", { inputSchema: { word: z.string().refine((word) => word !== "quiet") } }, ({ word }) => ({
		content: [{ type: "text", text: word.toUpperCase() }],
	}));
	return server;
}

if (process.argv[2] === "http") {
	const sessions = new Map();
	const http = createServer(async (request, response) => {
		const url = new URL(request.url, "http://127.0.0.1");
		if (url.pathname === "/sse" && request.method === "GET") {
			const transport = new SSEServerTransport("/messages", response);
			sessions.set(transport.sessionId, transport);
			return build().connect(transport);
		}
		if (url.pathname === "/messages") return sessions.get(url.searchParams.get("sessionId")).handlePostMessage(request, response);
		if (url.pathname !== "/mcp") return response.writeHead(404).end("Cannot POST");
		let transport = sessions.get(request.headers["mcp-session-id"]);
		if (!transport) {
			transport = new StreamableHTTPServerTransport({
				sessionIdGenerator: randomUUID,
				onsessioninitialized: (id) => sessions.set(id, transport),
			});
			await build().connect(transport);
		}
		await transport.handleRequest(request, response);
	});
	http.listen(0, "127.0.0.1", () => console.log(JSON.stringify({ port: http.address().port })));
	process.stdin.resume().on("end", () => process.exit());
} else {
	await build().connect(new StdioServerTransport());
}
