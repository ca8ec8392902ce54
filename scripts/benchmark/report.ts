export function median(values: number[]): number {
	const sorted = values.toSorted((a, b) => a - b);
	return ((sorted[(sorted.length - 1) >> 1] ?? Number.NaN) + (sorted[sorted.length >> 1] ?? Number.NaN)) / 2;
}

export function figure(value: number): string {
	return Number(Math.abs(value) >= 100 ? Math.round(value) : value.toPrecision(Math.abs(value) >= 1 ? 3 : 2)).toLocaleString(
		"en",
	);
}

/** The median, with the lowest and highest run. */
export function spread(values: number[]): string {
	if (values.length === 0) return "failed";
	const [low, high] = [figure(Math.min(...values)), figure(Math.max(...values))];
	return low === high ? low : `${figure(median(values))} (${low}–${high})`;
}

export function printRow(...cells: string[]): void {
	console.log(`| ${cells.join(" | ")} |`);
}

export function printHeading(...cells: string[]): void {
	console.log();
	printRow(...cells);
	console.log(`|${"---|".repeat(cells.length)}`);
}
