// Registers a server as it loads, and another on request.
export default function (pi) {
	const config = { command: process.env.MOCK_SERVER };
	pi.registerMcpServer("early", config);
	pi.registerMcpServer("overridden", { command: "no-such-program" });
	pi.registerCommand("swap", {
		handler() {
			pi.unregisterMcpServer("early");
			pi.registerMcpServer("late", { ...config, exposure: "direct" });
		},
	});
	pi.registerProvider("company", { baseUrl: "http://127.0.0.1:9", apiKey: "company-token", api: "openai-completions", models: [] });
}
