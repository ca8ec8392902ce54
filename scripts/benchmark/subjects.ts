// What is compared, and how the model reaches a tool through each.
import { join } from "node:path";
import { type Call, packages, root, type Servers, type Step } from "./run.ts";

export interface Subject {
	name: string;
	flags: string[];
	settings: object;
	config(servers: Servers, direct: boolean): object;
	/** What must come before the first call. The peers are spared the discovery that a real model would need. */
	before(server: string, direct: boolean): Step[];
	call(server: string, tool: string, args: object, direct: boolean): Call;
}

const withoutBuiltin = { extensions: ["-builtin:mcp"] };
const identifier = (name: string): string => name.replaceAll("-", "_");
const withEach = (servers: Servers, more: object): Servers =>
	Object.fromEntries(Object.entries(servers).map(([name, entry]) => [name, { ...entry, ...more }]));
const exposed = (servers: Servers, direct: boolean): object => ({
	mcpServers: withEach(servers, direct ? { exposure: "direct" } : {}),
});

export const bare: Subject = {
	name: "no MCP",
	flags: [],
	settings: withoutBuiltin,
	config: () => ({}),
	before: () => [],
	call: () => ["read", {}],
};

export const builtin: Subject = {
	name: "Pi built-in",
	flags: [],
	settings: {},
	config: exposed,
	before: () => [],
	call(server, tool, args, direct) {
		const name = identifier(`mcp__${server}__${tool}`);
		return direct
			? [name, args]
			: ["codemode", { code: `return (await tools.${name}(${JSON.stringify(args)})).content[0].text;` }];
	},
};

export const adapter: Subject = {
	name: "pi-mcp-adapter",
	flags: ["-e", join(packages, "pi-mcp-adapter")],
	settings: withoutBuiltin,
	// Without its script tool and its per-server proxy tools it has the least prompt and start-up work.
	config: (servers, direct) => ({
		mcpServers: servers,
		settings: { directTools: direct, scriptMode: false, namespaceProxyTools: false },
	}),
	before: () => [],
	call: (server, tool, args, direct) => (direct ? [`${server}_${tool}`, args] : ["mcp", { tool: `${server}_${tool}`, args }]),
};

export const ours: Subject = {
	name: "pi-mcp",
	flags: ["-e", root],
	settings: withoutBuiltin,
	config: exposed,
	before: (server, direct) => (direct ? [] : [{ calls: [["mcp_load", { server }]], expect: "" }]),
	call: (server, tool, args, direct) =>
		direct ? [identifier(`mcp__${server}__${tool}`), args] : ["mcp_call", { selector: `${server}.${tool}`, args }],
};

export const floor: Subject = {
	...ours,
	flags: ["-e", join(import.meta.dirname, "floor.ts")],
	before: () => [],
};
