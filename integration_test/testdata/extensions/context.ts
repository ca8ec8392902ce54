// Stands in for @spences10/pi-context: it searches that package's database with its default scope, this session and project.
import { DatabaseSync } from "node:sqlite";

export default function (pi) {
	pi.registerTool({
		name: "context_search",
		label: "context_search",
		description: "Search stored output.",
		parameters: { type: "object", properties: { query: { type: "string" } } },
		async execute(_id, { query }, _signal, _onUpdate, ctx) {
			const db = new DatabaseSync(`${process.env.HOME}/.pi/agent/context.db`);
			const row = db
				.prepare(`SELECT c.id, c.title FROM context_chunks_fts f JOIN context_chunks c ON c.rowid = f.rowid
					JOIN context_sources s ON s.id = c.source_id
					WHERE context_chunks_fts MATCH ? AND s.session_id = ? AND s.project_path = ? ORDER BY c.ordinal`)
				.get(query, ctx.sessionManager.getSessionFile(), ctx.cwd);
			db.close();
			return { content: [{ type: "text", text: `${row.id} ${row.title}` }], details: {} };
		},
	});
}
