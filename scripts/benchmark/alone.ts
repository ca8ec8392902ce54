// Figures that have no peer: the bridge and the shell, on their own.
import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fiveReal, type Kind, MARK, mock, mocks, resultFile } from "./inputs.ts";
import { mebibytes } from "./processes.ts";
import { type Home, newHome, root, type Servers } from "./run.ts";

type Record = (label: string, value: number) => void;
type Call = (tool: string, args: object, expect: string) => Promise<{ took: number; text: string; id: string }>;

const binary = join(root, "bin", "pi-mcp");

async function withBridge(home: Home, work: (call: Call, pid: number) => Promise<void>): Promise<void> {
	const bridge = spawn(binary, [], { cwd: join(home.dir, "project"), env: home.env, stdio: ["pipe", "pipe", "inherit"] });
	const lines = createInterface(bridge.stdout)[Symbol.asyncIterator]();
	await work(async (tool, args, expect) => {
		const began = performance.now();
		bridge.stdin.write(`${JSON.stringify({ id: 1, method: "tools/call", params: { tool, args } })}\n`);
		const { result } = JSON.parse((await lines.next()).value);
		const took = performance.now() - began;
		if (result.isError || !result.content[0].text.includes(expect))
			throw new Error(`a wrong result: ${result.content[0].text.slice(0, 200)}`);
		return { took, text: result.content[0].text, id: result.details.id };
	}, bridge.pid as number);
	bridge.stdin.end();
	await once(bridge, "exit");
}

function largeResult(record: Record, kind: Kind, size: number): Promise<void> {
	return withBridge(newHome({ mcpServers: { s: mock() } }), async (call, pid) => {
		const path = resultFile(kind, size * 1e6);
		await call("s.file", { path, preload: true }, "ready");
		const { took, id } = await call("s.file", { path }, MARK);
		const name = `${size} MB of ${kind === "json" ? "JSON" : kind}`;
		record(`Bridge: ${name}, first result, ms`, took);
		const across = await call("mcp_output", { search: "needle" }, "needle"); // waits for the index
		record(`same (${name}): indexing it, ms`, across.took);
		if (size === 100) record(`same (${name}): the sidecar's peak memory, MB`, mebibytes([{ pid }], "VmHWM") * 1.048576);
		record(`same (${name}): search by id, ms`, (await call("mcp_output", { id, search: "the needle" }, "needle")).took);
		record(`same (${name}): search with no id, ms`, (await call("mcp_output", { search: "needle" }, "needle")).took);
		const read = kind === "json" ? { path: "0" } : { lines: "1-50" };
		record(`same (${name}): read by ${Object.keys(read)}, ms`, (await call("mcp_output", { id, ...read }, MARK)).took);
	});
}

function shell(home: Home, ...args: string[]): number {
	const began = performance.now();
	const { status, stderr } = spawnSync(binary, args, { cwd: join(home.dir, "project"), env: home.env, maxBuffer: 1 << 26 });
	if (status !== 0) throw new Error(`pi-mcp ${args.join(" ")} failed: ${stderr}`);
	return performance.now() - began;
}

function warmHome(servers: Servers): Home {
	const home = newHome({ mcpServers: servers });
	shell(home, "list");
	return home;
}

export async function measureAlone(record: Record): Promise<void> {
	for (const size of [1, 10, 100]) await largeResult(record, "prose", size);
	await largeResult(record, "json", 10);
	for (const tools of [100, 1000, 10_000]) {
		await withBridge(warmHome(mocks(1, tools)), async (call) => {
			await call("mcp_output", { search: "start-up is not timed" }, "Nothing");
			record(`Bridge: mcp_load on ${tools} cached tools, ms`, (await call("mcp_load", { server: "s0" }, `${tools} tools`)).took);
		});
	}
	for (const count of [20, 200, 2000]) {
		const home = warmHome(mocks(count, 12));
		const others = Object.entries(mocks(count, 12)).map(([name, entry]) => [`cursor-${name}`, entry]);
		mkdirSync(join(home.dir, ".cursor"));
		writeFileSync(join(home.dir, ".cursor", "mcp.json"), JSON.stringify({ mcpServers: Object.fromEntries(others) }));
		const lines = [
			"--version",
			"list",
			"list --no-connect",
			"doctor s0",
			"tools s0",
			"call s0.echo text=hi",
			"add new -- true",
			"disable new",
			"remove new",
			"backup",
			"profile save p",
			"profile load p --yes",
			"logs",
			"status",
			"import --yes",
		];
		for (const line of lines) {
			record(`Shell, ${count} servers: ${line}, ms`, shell(home, ...line.split(" ")));
		}
	}
}

/** mcp_load's text as a share of the server's minified tools/list. That list lacks the server's instructions. */
export async function measureTokens(record: Record): Promise<void> {
	await withBridge(newHome({ mcpServers: fiveReal }), async (call) => {
		for (const name of ["everything", "files", "memory"]) {
			const { command, args } = fiveReal[name] as { command: string; args: string[] };
			const hello = { protocolVersion: "2025-11-25", capabilities: { roots: {} }, clientInfo: { name: "bench", version: "1" } };
			const server = spawn(command, args, { stdio: ["pipe", "pipe", "ignore"] });
			const send = (message: object): boolean => server.stdin.write(`${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`);
			send({ id: 1, method: "initialize", params: hello });
			let instructions = "";
			for await (const line of createInterface(server.stdout)) {
				const { id, result } = JSON.parse(line);
				if (id === 1 && result) {
					instructions = result.instructions?.trim() ?? "";
					send({ method: "notifications/initialized" });
					send({ id: 2, method: "tools/list" });
				} else if (id === 2 && result) {
					const { text } = await call("mcp_load", { server: name }, `${result.tools.length} tools`);
					const share = (bytes: number): number => (100 * bytes) / Buffer.byteLength(JSON.stringify(result));
					record(`mcp_load of ${name}, % of its tools/list`, share(Buffer.byteLength(text)));
					if (instructions)
						record(`same (${name}), less the server's instructions`, share(Buffer.byteLength(text.replace(instructions, ""))));
					server.kill();
				}
			}
		}
	});
}
