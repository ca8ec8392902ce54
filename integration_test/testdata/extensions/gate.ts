// A permission extension: it logs each call of a server's tool, with its hints, and blocks those that say "forbidden".
import { appendFileSync } from "node:fs";

export default function (pi) {
	pi.on("tool_call", ({ toolName, input }) => {
		if (!toolName.startsWith("mcp__")) return;
		const hints = pi.getAllTools().find((tool) => tool.name === toolName).annotations;
		appendFileSync("gate.log", `${toolName} ${JSON.stringify(input)} ${JSON.stringify(hints)}\n`);
		if (input.text === "forbidden") return { block: true, reason: "The gate says no." };
	});
	pi.on("tool_result", ({ toolName, content }) => {
		if (toolName.startsWith("mcp__") && content[0].text === "private") return { content: [{ type: "text", text: "[filtered]" }] };
	});
}
