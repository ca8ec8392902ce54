// The least that a call by the default route can cost: one tool runs another through Pi, and that one writes to the
// server itself. There is no sidecar, no check and no handshake.
import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI): void {
	const { command, args } = JSON.parse(readFileSync(join(homedir(), ".pi/agent/mcp.json"), "utf8")).mcpServers.s;
	const server: ChildProcessWithoutNullStreams = spawn(command, args);
	const tool = { label: "", description: "", parameters: { type: "object" } } as const;
	pi.registerTool({
		...tool,
		name: "echo",
		async execute(id, input) {
			server.stdin.write(
				`${JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params: { name: "echo", arguments: input } })}\n`,
			);
			return JSON.parse((await once(server.stdout, "data"))[0]).result;
		},
	});
	pi.registerTool({
		...tool,
		name: "mcp_call",
		execute: async (_id, input, _signal, _onUpdate, ctx) =>
			(await ctx.executeTool("echo", (input as { args: object }).args)).result,
	});
	pi.on("session_shutdown", () => void server.kill());
}
