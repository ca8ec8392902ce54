// The benchmark. See docs/performance.md for the method.
import { readdirSync, rmSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { measureAlone, measureTokens } from "./alone.ts";
import { figure, median, printHeading, printRow, spread } from "./report.ts";
import { newHome, type Plan, runPi } from "./run.ts";
import { adapter, bare, builtin, ours } from "./subjects.ts";
import { table, type Workload, wider } from "./workloads.ts";

const { values: options } = parseArgs({
	options: { runs: { type: "string", default: "5" }, wide: { type: "boolean" }, only: { type: "string", default: "" } },
});
const runs = Number(options.runs);
const launches = 4 * runs;
const wanted = (label: string): boolean => new RegExp(options.only, "i").test(label);

async function compare(workload: Workload): Promise<void> {
	const servers = await workload.servers();
	const bareHome = newHome({}, bare.settings);
	const entrants = [builtin, adapter, workload.instead ?? ours].map((subject) => {
		const home = newHome(subject.config(servers, workload.direct ?? false), subject.settings);
		workload.prepare?.(home);
		return { subject, home, plan: workload.plan(subject), values: workload.metrics.map((): number[] => []) };
	});
	const idle: Plan = { steps: [], memory: entrants[0]?.plan.memory };
	// Two rounds that do not count fill every cache. The order turns with each round.
	for (let round = -2; round < (workload.noisy ? launches : runs); round++) {
		const baseline = await runPi(bareHome, [], idle);
		const first = (round + 3) % 3;
		await Promise.all(
			[...entrants.slice(first), ...entrants.slice(0, first)].map(async ({ subject, home, plan, values }) => {
				const agent = join(home.dir, ".pi", "agent");
				for (const name of workload.cold ? readdirSync(agent) : [])
					if (name.includes("cache")) rmSync(join(agent, name), { recursive: true });
				try {
					const found = await runPi(home, subject.flags, round === -2 ? { steps: [], memory: true } : plan);
					if (round >= 0)
						for (const [m, metric] of workload.metrics.entries()) values[m]?.push(metric.read(found, baseline, plan));
				} catch (error) {
					console.error(`${subject.name}, ${workload.metrics[0]?.label}: ${error}`);
					if (subject.name === ours.name) process.exitCode = 1;
				}
			}),
		);
	}
	for (const [m, { label, goal }] of workload.metrics.entries()) {
		const [first = [], second = [], own = []] = entrants.map(({ values }) => values[m]);
		const ratio = Math.min(...[first, second].filter((values) => values.length > 0).map(median)) / median(own);
		// A figure at or below that of a Pi with no MCP is within the noise, and has no ratio.
		const free = median(own) <= 0;
		const verdict = goal ? [`${figure(goal)}×, ${free || ratio >= goal ? "met" : "**not met**"}`] : [];
		printRow(label, spread(first), spread(second), spread(own), free ? "n/a" : `${figure(ratio)}×`, ...verdict);
	}
}

console.log(
	`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}, medians of ${runs} interleaved runs, or ${launches} for times from launch (lowest–highest)`,
);
const columns = ["Work", builtin.name, adapter.name, ours.name, "Better peer ÷ pi-mcp"];
for (const workloads of options.wide ? [table, wider] : [table]) {
	printHeading(...columns, ...(workloads === table ? ["Goal"] : []));
	for (const workload of workloads) if (workload.metrics.some(({ label }) => wanted(label))) await compare(workload);
}

const alone = new Map<string, number[]>();
const record = (label: string, value: number): void => void alone.set(label, [...(alone.get(label) ?? []), value]);
if (wanted("mcp_load")) await measureTokens(record);
for (let round = 0; options.wide && wanted("bridge shell") && round < runs; round++) await measureAlone(record);
printHeading("Work", ours.name);
for (const [label, values] of alone) printRow(label, spread(values));
