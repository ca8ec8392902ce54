// Readings from Linux's /proc.
import { readdirSync, readFileSync } from "node:fs";

export interface Process {
	pid: number;
	command: string;
}

function read(pid: number | string, file: string): string {
	try {
		return readFileSync(`/proc/${pid}/${file}`, "utf8");
	} catch {
		return ""; // it has ended
	}
}

function stat(pid: number | string): number[] {
	const line = read(pid, "stat");
	return line
		.slice(line.lastIndexOf(")") + 2)
		.split(" ")
		.map(Number);
}

/** A process and all below it. `command` is its program's name and its last argument. */
export function descendants(root: number): Process[] {
	const parents = readdirSync("/proc").flatMap((name) => (/^\d+$/.test(name) ? [[Number(name), stat(name)[1]] as const] : []));
	const pids = [root];
	for (const pid of pids) pids.push(...parents.filter(([, parent]) => parent === pid).map(([child]) => child));
	return pids.map((pid) => ({
		pid,
		command: `${read(pid, "comm")} ${read(pid, "cmdline").split("\0").at(-2)?.split("/").at(-1)}`,
	}));
}

export function cpuTicks(pid: number): number {
	const fields = stat(pid);
	return (fields[11] ?? 0) + (fields[12] ?? 0);
}

export function mebibytes(processes: Pick<Process, "pid">[], field: "VmRSS" | "VmHWM"): number {
	return (
		processes.reduce((sum, { pid }) => sum + Number(new RegExp(`${field}:\\s*(\\d+)`).exec(read(pid, "status"))?.[1] ?? 0), 0) /
		1024
	);
}
