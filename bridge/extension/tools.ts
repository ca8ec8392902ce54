import type {
	AgentToolResult,
	ExtensionAPI,
	ExtensionContext,
	ExtensionToolContext,
	MessageUpdateEvent,
	ToolCallEvent,
	ToolDefinition,
} from "@earendil-works/pi-coding-agent";
import type { Call, Reach, Resolved, Target, Tool } from "./protocol.ts";
import { renderers } from "./render.ts";
import type { Sidecar } from "./sidecar.ts";

type Result = AgentToolResult<unknown>;
type OnUpdate = ((partial: Result) => void) | undefined;

/** Gets `args` that are no object past Pi's check, under a second name that the sidecar reads, so that it can mend them. */
function prepareArguments(input: unknown): object {
	const { args, ...others } = (input ?? {}) as { args?: unknown };
	return typeof args === "string" || Array.isArray(args) ? { ...others, arguments: args } : (input as object);
}

/** Registers the tools that the sidecar defines, and relays their calls. */
export class Tools {
	/** The running calls of mcp_call, by id. Pi gives a nested call the id `<parent>/<n>`. */
	private readonly selections = new Map<string, Resolved>();
	/** The calls of mcp_call that were resolved while the model was still answering, by id. */
	private readonly foreseen = new Map<string, { input: string; resolved: Promise<Resolved> }>();
	private expected: string | undefined;
	private readonly reachingNothing = new Set<string>();
	private readonly pi: ExtensionAPI;
	private readonly sidecar: Sidecar;

	constructor(pi: ExtensionAPI, sidecar: Sidecar) {
		this.pi = pi;
		this.sidecar = sidecar;
	}

	register({ target, ...tool }: Tool): void {
		this.foreseen.clear(); // they may name a tool that is replaced now
		const relay: Pick<ToolDefinition, "execute" | "prepareArguments"> =
			tool.name === "mcp_call"
				? { prepareArguments, execute: this.select.bind(this) }
				: { execute: (id, args, signal, onUpdate) => this.call(id, target, args, signal, onUpdate) };
		this.pi.registerTool({ ...tool, ...renderers(tool.label), ...relay } as ToolDefinition);
	}

	/** Has the sidecar get ready for a call while the model is still writing it, or what follows it. */
	overhear({ assistantMessageEvent: event }: MessageUpdateEvent, ctx: ExtensionContext): void {
		if (event.type === "toolcall_end" && event.toolCall.name === "mcp_call") {
			const { id, arguments: input } = event.toolCall;
			const resolved = this.sidecar
				.request("tools/resolve", { input, early: true }, { signal: ctx.signal })
				.catch((): Resolved => ({}));
			this.foreseen.set(id, { input: JSON.stringify(input), resolved });
		}
		const call = event.type === "toolcall_delta" ? event.partial.content[event.contentIndex] : undefined;
		if (call?.type !== "toolCall" || call.id === this.expected) return;
		const name = call.name === "mcp_call" ? String(call.arguments?.selector) : call.name;
		if (!name.startsWith("mcp__") && !name.includes(".")) return;
		this.expected = call.id;
		this.sidecar.notify("tools/expect", { name });
	}

	endTurn(): void {
		this.foreseen.clear();
	}

	private call(id: string, target: Target, args: unknown, signal: AbortSignal | undefined, onUpdate: OnUpdate): Promise<Result> {
		const parent = id.slice(0, id.lastIndexOf("/") + 1);
		const selection = this.selections.get(parent);
		const call: Call = { ...target, args, timeout: selection?.timeout, whole: parent !== "" && !selection };
		const onProgress = (text: string): void => onUpdate?.({ content: [{ type: "text", text }], details: { summary: text } });
		return this.sidecar.request("tools/call", call, { signal, onProgress }) as Promise<Result>;
	}

	/** mcp_call runs the real tool through Pi, so that permission gates and --tools see it under its own name. */
	private async select(
		id: string,
		input: unknown,
		signal: AbortSignal | undefined,
		onUpdate: OnUpdate,
		ctx: ExtensionToolContext,
	): Promise<Result> {
		const foreseen = this.foreseen.get(id);
		// Pi's check, or another extension, may have changed the input since.
		const early = foreseen?.input === JSON.stringify(input) ? await foreseen.resolved : {};
		const resolved = early.name ? early : await this.sidecar.request("tools/resolve", { input }, { signal });
		const { refusal, name = "", args } = resolved;
		if (refusal) return refusal as Result;
		this.selections.set(`${id}/`, resolved);
		const { result, isError, durationMs } = await ctx
			.executeTool(name, args, onUpdate && { onUpdate })
			.finally(() => this.selections.delete(`${id}/`));
		const first = result.content[0];
		if (durationMs === undefined && first?.type === "text") {
			const explained = await this.sidecar.request("tools/resolve", { input, rejected: first.text }, { signal });
			if (explained.refusal) return explained.refusal as Result;
		}
		return { content: result.content, details: result.details, isError };
	}

	/** Before codemode or tool_search runs, has the sidecar register the tools that it may reach. */
	beforeCall({ toolName, input }: ToolCallEvent, ctx: ExtensionContext): Promise<undefined> | undefined {
		if (this.reachingNothing.has(toolName)) return;
		const reaches = this.pi
			.getAllTools()
			.find((tool) => tool.name === toolName)
			?.reachesTools?.(input);
		if (reaches === undefined) return void this.reachingNothing.add(toolName);
		// If this fails, the call runs with the tools that there are.
		return this.reach({ input: JSON.stringify(input), wait: reaches.length > 0 }, ctx.signal).catch(() => undefined);
	}

	private async reach(reach: Reach, signal: AbortSignal | undefined): Promise<undefined> {
		const { pending = [] } = await this.sidecar.request("tools/reach", reach, { signal });
		for (const namespace of pending) {
			this.pi.registerPendingNamespace(namespace, this.sidecar.request("tools/reach", { server: namespace.aliases?.[0] }));
		}
	}
}
