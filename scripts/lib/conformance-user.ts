// Plays the user for the conformance suite. It writes an mcp.json, then drives bin/pi-mcp through the bridge:
// it signs in when told to, follows the sign-in link, accepts forms as they stand, and tries all that the server offers.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import type { Result, Served } from "../../bridge/extension/protocol.ts";

const given = JSON.parse(process.env.MCP_CONFORMANCE_CONTEXT ?? "{}");
const oauth = {
	clientId: given.client_id,
	clientSecret: given.client_secret,
	privateKey: given.private_key_pem,
	signingAlgorithm: given.signing_algorithm,
	grantType: process.env.MCP_CONFORMANCE_SCENARIO?.includes("client-credentials") ? "client_credentials" : undefined,
	clientMetadataUrl: "https://conformance-test.local/client-metadata.json",
};
const home = mkdtempSync(join(tmpdir(), "conformance-"));
writeFileSync(join(home, "mcp.json"), JSON.stringify({ mcpServers: { s: { url: process.argv.at(-1), oauth } } }));

const env = { HOME: home, PI_CODING_AGENT_DIR: home, TMPDIR: home, DBUS_SESSION_BUS_ADDRESS: `unix:path=${home}/no-keyring` };
const bridge = spawn(resolve("bin/pi-mcp"), [], { cwd: home, env, stdio: ["pipe", "pipe", "inherit"] });
const waiting = new Map<unknown, (result: never) => void>();
const send = (message: object): boolean => bridge.stdin.write(`${JSON.stringify(message)}\n`);

createInterface(bridge.stdout).on("line", (line) => {
	const { id, method, params, result, error } = JSON.parse(line);
	if (error) throw new Error(error.message);
	const link = method === "ui/notice" && /^http\S+$/m.exec(params.text);
	if (link) void fetch(link[0]).catch(console.error);
	if (method === "ui/select") send({ id, result: { value: "Send" } });
	if (!method) waiting.get(id)?.(result as never);
});

function request<Method extends keyof Served>(
	method: Method,
	params: Served[Method]["params"],
): Promise<Served[Method]["result"]> {
	return new Promise((done) => {
		waiting.set(waiting.size + 1, done);
		send({ id: waiting.size, method, params });
	});
}

async function command(line: string): Promise<string> {
	const { text = "" } = await request("command/run", { line });
	console.log(`/mcp ${line}: ${text}`);
	return text;
}

let patience = 3;
async function call(tool: string, args: object): Promise<Result> {
	const result = await request("tools/call", { tool, args });
	console.log(`${tool}: ${result.details.summary}`);
	if (result.details.kind !== "needs-auth" || patience-- <= 0) return result;
	return (await command("login s --no-browser")).includes("Signed in") ? call(tool, args) : result;
}

const samples: Record<string, unknown> = { string: "text", number: 2, integer: 2, boolean: true, object: {}, array: [] };

await request("session/start", { hasUI: true });
if (!(await call("mcp_load", { server: "s" })).isError) {
	const tools: { name: string; inputSchema: { properties?: Record<string, { type: string }> } }[] = JSON.parse(
		await command("tools s --json"),
	);
	const everyTool = tools.map(({ name, inputSchema }) => ({
		name,
		arguments: Object.fromEntries(Object.entries(inputSchema.properties ?? {}).map(([key, { type }]) => [key, samples[type]])),
	}));
	for (const each of given.toolCalls ?? everyTool) await call(`s.${each.name}`, each.arguments);
	const listed = await call("list_mcp_resources", { server: "s" });
	for (const { uri } of listed.isError ? [] : JSON.parse(listed.content[0]?.text ?? "").resources)
		await call("read_mcp_resource", { server: "s", uri });
	const prompts = await command("prompt s");
	if (!prompts.includes("has no prompts")) await command(`prompt s ${prompts.split(/\s/)[0]}`);
}
bridge.stdin.end();
await once(bridge, "exit");
rmSync(home, { recursive: true, force: true });
