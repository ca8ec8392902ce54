// For the demo: prints each call of the model, and what comes back.
import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";

export default function (pi: ExtensionAPI): void {
	pi.on("tool_execution_start", ({ toolName, args, parentToolCallId }) => {
		if (!parentToolCallId) console.log(`\nmodel> ${toolName} ${JSON.stringify(args)}`);
	});
	pi.on("tool_execution_end", ({ result, parentToolCallId }) => {
		if (!parentToolCallId) console.log(`${result.content[0].text}\n`);
	});
}
