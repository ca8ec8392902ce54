// Runs each required scenario of the suite, by its own lists, with conformance-user.ts as the client command.
import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const modules = "integration_test/node_modules";

function required(revision: string): string[] {
	const text = readFileSync(`${modules}/@modelcontextprotocol/conformance/requirements/${revision}.yaml`, "utf8");
	const list = /^client:\n((?:[ #].*\n)+)/m.exec(text)?.[1] ?? "";
	return [...list.matchAll(/^ +- (\S+)/gm)].map((match) => match[1] as string);
}

const groups: [name: string, scenarios: string[], flags: string[]][] = [
	["2025-11-25", required("2025-11-25"), ["--spec-version", "2025-11-25"]],
	["2026-07-28", required("2026-07-28"), ["--spec-version", "2026-07-28"]],
	["extensions", ["auth/client-credentials-basic", "auth/client-credentials-jwt"], []],
];

for (const [name, all, flags] of groups) {
	const scenarios = all.filter((scenario) => scenario.includes(process.argv[2] ?? ""));
	const passed = scenarios.filter((scenario) => {
		const args = ["client", "--command", "node scripts/lib/conformance-user.ts", "--scenario", scenario, ...flags];
		const run = spawnSync(`${modules}/.bin/conformance`, args, { encoding: "utf8" });
		if (run.status !== 0) console.log(`FAILED ${scenario} (${name})\n${run.stderr}${run.stdout}`);
		return run.status === 0;
	});
	console.log(`conformance ${name}: ${passed.length} of ${scenarios.length}`);
	if (all.length === 0 || passed.length < scenarios.length) process.exitCode = 1;
}
