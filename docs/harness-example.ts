// A custom harness with pi-mcp inside. It runs the prompt that it is given, and prints each tool result.
import { createAgentSessionFromServices, createAgentSessionServices, SessionManager } from "@earendil-works/pi-coding-agent";
import mcp from "pi-mcp-sidecar";

const services = await createAgentSessionServices({ cwd: process.cwd(), resourceLoaderOptions: { extensionFactories: [mcp] } });
const { session } = await createAgentSessionFromServices({ services, sessionManager: SessionManager.inMemory() });
await session.bindExtensions({}); // starts the session, and with it the sidecar
session.subscribe((event) => {
	if (event.type === "tool_execution_end" && !event.parentToolCallId) console.log(event.result.content[0]?.text);
});
await session.prompt(process.argv[2] ?? "Which MCP servers do you have?");
session.dispose();
