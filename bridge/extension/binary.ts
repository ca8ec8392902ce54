import { existsSync, readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root: string = join(dirname(fileURLToPath(import.meta.url)), "..", "..");
const manifest: { name: string; version: string } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const platformPackage = `${manifest.name}-${process.platform}-${process.arch}`;

export const version: string = manifest.version;

/** The binary: PI_MCP_BINARY, else a checkout's own build, else the one that npm installed for this platform. */
export function findBinary(): string {
	if (process.env.PI_MCP_BINARY) return process.env.PI_MCP_BINARY;
	const name = join("bin", process.platform === "win32" ? "pi-mcp.exe" : "pi-mcp");
	if (existsSync(join(root, name))) return join(root, name);
	try {
		return join(dirname(createRequire(join(root, "package.json")).resolve(`${platformPackage}/package.json`)), name);
	} catch {
		return join(root, name); // starting it fails, with the fix
	}
}

/** How to get a binary that fits this extension. */
export function howToFix(): string {
	if (process.env.PI_MCP_BINARY) return `Point PI_MCP_BINARY at version ${version}, or unset it, then run /reload.`;
	if (existsSync(join(root, "go.mod"))) return `Run ${join(root, "scripts", "build")}, then /reload.`;
	return `Run \`pi install npm:${manifest.name}@${version}\` with optional dependencies allowed, to get ${platformPackage}.`;
}
