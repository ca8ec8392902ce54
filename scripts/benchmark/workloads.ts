// The work that is timed inside Pi. Those with a goal are the speed table; `wider` goes beyond it.
import { fiveReal, httpMock, type Kind, MARK, mock, mocks, resultFile, seedNpxCache, throughNpx } from "./inputs.ts";
import { median } from "./report.ts";
import type { Findings, Home, Plan, Servers } from "./run.ts";
import { floor, type Subject } from "./subjects.ts";

export interface Metric {
	label: string;
	/** The least ratio of the better peer's figure to ours. */
	goal?: number;
	/** `bare` is Pi with no MCP, from the same round. */
	read(found: Findings, bare: Findings, plan: Plan): number;
}

export interface Workload {
	servers(): Servers | Promise<Servers>;
	direct?: boolean;
	/** Each run starts with no MCP caches. */
	cold?: boolean;
	/** Has several times the usual runs, as Pi's own start varies by more than the figures. */
	noisy?: boolean;
	/** Runs in pi-mcp's place. */
	instead?: Subject;
	prepare?(home: Home): void;
	plan(subject: Subject): Plan;
	metrics: Metric[];
}

const TURNS = 15;
const MB = 1_000_000;
const timedSteps = (found: Findings, plan: Plan): Findings["steps"] => found.steps.filter((_, i) => plan.steps[i]?.timed);
const perCall = (label: string, goal?: number): Metric => ({
	label,
	goal,
	read: (found, _, plan) => median(timedSteps(found, plan).map((step) => step.took)),
});
const toResult = (label: string, goal?: number): Metric => ({
	label,
	goal,
	read: (found, bare) => (found.steps.at(-1)?.sinceLaunch ?? 0) - bare.firstRequest,
});
const added = (label: string, field: "memory" | "ownMemory" | "peak" | "promptBytes", goal?: number): Metric => ({
	label,
	goal,
	read: (found, bare) => found[field] - bare[field],
});

function oneCall(server: string, args: object, memory = false): Workload["plan"] {
	return (subject) => ({
		memory,
		steps: [...subject.before(server, false), { calls: [subject.call(server, "echo", args, false)], expect: MARK }],
	});
}

function smallCalls(
	label: string,
	goal: number | undefined,
	direct: boolean,
	entry: () => object | Promise<object>,
	{ atOnce = 1, args = { text: MARK } }: { atOnce?: number; args?: object } = {},
): Workload {
	return {
		direct,
		servers: async () => ({ s: await entry() }),
		plan(subject) {
			const call = subject.call("s", "echo", args, direct);
			const count = call[0] === "codemode" ? 30 : Math.ceil(400 / atOnce) + 8;
			const steps = Array.from({ length: count }, (_, i) => ({
				calls: Array(atOnce).fill(call),
				expect: MARK,
				settle: i === 1,
				// The machine's speed drifts within seconds, so the subjects take turns within a run.
				yields: i > 1 && i % Math.ceil(count / TURNS) === 0,
				timed: i >= count / 4,
			}));
			return { steps: [...subject.before("s", direct), ...steps] };
		},
		metrics: [perCall(label, goal)],
	};
}

/** Large results go by the declared tool, which is each peer's fastest route. */
function largeResult(kind: Kind, bytes: number, metrics: Metric[], entry: () => object | Promise<object> = mock): Workload {
	return {
		direct: true,
		servers: async () => ({ s: await entry() }),
		plan(subject) {
			const path = resultFile(kind, bytes);
			const preload = { calls: [subject.call("s", "file", { path, preload: true }, true)], expect: "ready" };
			const fetch = { calls: [subject.call("s", "file", { path }, true)], expect: MARK, timed: true };
			const count = bytes > 2 * MB ? 3 : 9;
			return {
				memory: metrics.length > 1,
				freeze: metrics.length > 1,
				steps: [preload, { ...fetch, settle: true }, ...Array(count - 1).fill(fetch)],
			};
		},
		metrics,
	};
}

export const table: Workload[] = [
	{
		servers: () => fiveReal,
		noisy: true,
		plan: () => ({ steps: [], memory: true }),
		metrics: [
			{ label: "5 real servers, none used: first request, ms", goal: 1 / 1.05, read: (found) => found.firstRequest },
			added("same: +MiB, all processes", "memory", 1.25),
			added("same: +prompt bytes, tools included", "promptBytes", 1.5),
		],
	},
	{
		servers: () => fiveReal,
		noisy: true,
		plan: oneCall("everything", { message: MARK }),
		metrics: [toResult("5 real servers, one used: +ms from launch to result", 2)],
	},
	smallCalls("Small call by the default route, ms", 2, false, mock),
	smallCalls("Small direct call, stdio, ms", 1, true, mock),
	smallCalls("Small direct call, HTTP, ms", 2, true, () => httpMock({})),
	largeResult("prose", MB, [perCall("1 MB result, ms", 2)]),
	largeResult("prose", 10 * MB, [
		perCall("10 MB result, stdio, ms", 4),
		{
			label: "same: longest freeze of Pi's event loop, ms",
			goal: 10,
			read: (found, _, plan) => median(timedSteps(found, plan).map((step) => step.freeze)),
		},
		added("same: +peak MiB", "peak", 3),
	]),
	largeResult("prose", 10 * MB, [perCall("10 MB result, HTTP with SSE, ms", 2)], () => httpMock({ Stream: "\n" })),
	{
		servers: () => mocks(20, 100),
		noisy: true,
		plan: oneCall("s7", { text: MARK }),
		metrics: [toResult("20 servers of 100 tools, one used: +ms to result", 5)],
	},
	{
		servers: () => mocks(20, 100),
		plan: oneCall("s7", { text: MARK }, true),
		metrics: [added("same: +MiB without the servers", "ownMemory", 3), added("same: +prompt bytes", "promptBytes", 2)],
	},
];

export const wider: Workload[] = [
	{
		cold: true,
		noisy: true,
		servers: () => fiveReal,
		plan: oneCall("everything", { message: MARK }),
		metrics: [
			toResult("Cold caches, 5 real servers, one used: +ms to result"),
			{ label: "same: from the last request to exit, ms", read: (found) => found.exit },
		],
	},
	{
		servers: () => throughNpx,
		noisy: true,
		prepare: seedNpxCache,
		plan: oneCall("everything", { message: MARK }),
		metrics: [toResult("A server started by npx: +ms to result")],
	},
	{
		...smallCalls("Small call by the default route, with the floor in pi-mcp's place, ms", undefined, false, mock),
		instead: floor,
	},
	smallCalls("Small direct call to a real server, ms", undefined, true, () => fiveReal.everything as object, {
		args: { message: MARK },
	}),
	smallCalls("Small direct call, HTTP with SSE, ms", undefined, true, () => httpMock({ Stream: "\n" })),
	smallCalls("64 direct calls at once, ms", undefined, true, mock, { atOnce: 64 }),
	...(["json", "escapes", "unicode"] as const).flatMap((kind) =>
		[1, 10].map((size) =>
			largeResult(kind, size * MB, [
				perCall(`${size} MB result, ${{ json: "JSON", escapes: "escape-heavy", unicode: "non-ASCII" }[kind]}, ms`),
			]),
		),
	),
	...[0.3, 3].map((size) => largeResult("image", size * MB, [perCall(`${size} MB image, ms`)])),
	{
		servers: () => mocks(200, 12),
		noisy: true,
		plan: oneCall("s7", { text: MARK }),
		metrics: [toResult("200 servers, one used: +ms to result"), added("same: +prompt bytes", "promptBytes")],
	},
];
