-- Names and columns are fixed by @spences10/pi-context, whose tools read this layout at user_version 1.
create table if not exists context_sources (
	id text primary key, session_id text, project_path text, tool_name text not null, input_summary text,
	created_at integer not null, byte_count integer not null, line_count integer not null, content_hash text not null,
	preview_byte_count integer not null default 0, returned_byte_count integer not null default 0
);
create index if not exists idx_context_sources_created on context_sources (created_at);
create index if not exists idx_context_sources_session on context_sources (session_id);
create index if not exists idx_context_sources_project on context_sources (project_path);

create table if not exists context_chunks (
	id text primary key, source_id text not null references context_sources (id) on delete cascade,
	ordinal integer not null, title text, content text not null, byte_count integer not null
);
create index if not exists idx_context_chunks_source on context_chunks (source_id, ordinal);

-- The index holds no text of its own, so triggers keep it in step with the chunks.
create virtual table if not exists context_chunks_fts using fts5 (title, content, content = context_chunks, content_rowid = rowid);
create trigger if not exists context_chunks_ai after insert on context_chunks begin
	insert into context_chunks_fts (rowid, title, content) values (new.rowid, new.title, new.content);
end;
create trigger if not exists context_chunks_ad after delete on context_chunks begin
	insert into context_chunks_fts (context_chunks_fts, rowid, title, content) values ('delete', old.rowid, old.title, old.content);
end;
create trigger if not exists context_chunks_au after update on context_chunks begin
	insert into context_chunks_fts (context_chunks_fts, rowid, title, content) values ('delete', old.rowid, old.title, old.content);
	insert into context_chunks_fts (rowid, title, content) values (new.rowid, new.title, new.content);
end;

pragma user_version = 1;
