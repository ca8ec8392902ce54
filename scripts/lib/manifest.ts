// Prints a tarball's package.json. Usage: manifest.ts <target>, or manifest.ts main <target ...>
import { readFileSync } from "node:fs";

const { scripts: _buildsFromSource, ...main } = JSON.parse(readFileSync("package.json", "utf8"));
const [kind = "", ...targets] = process.argv.slice(2);
const [os, cpu] = kind.split("-");
const host = "@earendil-works/pi-tui";

const manifest: object =
	kind === "main"
		? {
				...main,
				exports: { ...main.exports, ".": "./bridge/compiled/index.js" },
				optionalDependencies: Object.fromEntries(targets.map((target) => [`${main.name}-${target}`, main.version])),
				peerDependencies: { [host]: "*" },
				peerDependenciesMeta: { [host]: { optional: true } },
			}
		: {
				name: `${main.name}-${kind}`,
				version: main.version,
				description: `The ${kind} binary of ${main.name}`,
				license: main.license,
				os: [os],
				cpu: [cpu],
				bin: { "pi-mcp": os === "win32" ? "bin/pi-mcp.exe" : "bin/pi-mcp" },
			};
console.log(JSON.stringify(manifest, null, "\t"));
