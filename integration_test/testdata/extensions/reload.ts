// /reload belongs to the TUI; this gives RPC mode the same.
export default function (pi) {
	pi.registerCommand("again", { handler: (_line, ctx) => ctx.reload() });
}
