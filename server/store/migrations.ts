/** Step N takes a database from `user_version` N to N + 1. A released step is never edited. */
export const MIGRATIONS = [
  `
  CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    project TEXT NOT NULL,
    cwd TEXT NOT NULL,
    title TEXT,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL
  );
  CREATE INDEX sessions_by_time ON sessions (updated_at, id);

  CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    at INTEGER NOT NULL,
    type TEXT NOT NULL,
    data TEXT NOT NULL
  );
  CREATE INDEX events_by_session ON events (session, id);

  -- Outlives its session, so that deleting history cannot lift a spending cap.
  CREATE TABLE usage (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    session TEXT,
    provider TEXT NOT NULL,
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    input INTEGER NOT NULL,
    cached INTEGER NOT NULL,
    output INTEGER NOT NULL,
    cost REAL,
    estimated INTEGER NOT NULL
  );
  CREATE INDEX usage_by_day ON usage (day, cost);

  CREATE TABLE facts (
    scope TEXT NOT NULL,
    key TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, key)
  ) WITHOUT ROWID;

  CREATE TABLE grants (
    project TEXT NOT NULL,
    kind TEXT NOT NULL,
    pattern TEXT NOT NULL,
    at INTEGER NOT NULL,
    PRIMARY KEY (project, kind, pattern)
  ) WITHOUT ROWID;
  `,
  `
  CREATE TABLE changes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    root TEXT NOT NULL,
    session TEXT REFERENCES sessions (id) ON DELETE CASCADE,
    turn INTEGER,
    label TEXT NOT NULL,
    -- The order in which changes were applied. A redo moves one to the end.
    position INTEGER NOT NULL,
    undone_at INTEGER
  );
  CREATE INDEX changes_by_session ON changes (session);
  CREATE INDEX changes_by_position ON changes (position);

  CREATE TABLE change_files (
    id INTEGER PRIMARY KEY,
    change INTEGER NOT NULL REFERENCES changes (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    state TEXT NOT NULL,
    made_folder TEXT,
    command TEXT,
    before TEXT,
    before_mode INTEGER,
    after TEXT,
    after_mode INTEGER,
    restoring_to TEXT
  );
  CREATE INDEX change_files_by_change ON change_files (change);
  CREATE INDEX change_files_by_before ON change_files (before);
  CREATE INDEX change_files_by_after ON change_files (after);

  CREATE TABLE change_gaps (
    id INTEGER PRIMARY KEY,
    change INTEGER NOT NULL REFERENCES changes (id) ON DELETE CASCADE,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL
  );
  CREATE INDEX change_gaps_by_change ON change_gaps (change);

  -- A file's content is stored once, for as long as a change names it.
  CREATE TABLE blobs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE blob_total (size INTEGER NOT NULL);
  INSERT INTO blob_total VALUES (0);
  CREATE TRIGGER blob_added AFTER INSERT ON blobs
  BEGIN UPDATE blob_total SET size = size + length(new.bytes); END;
  CREATE TRIGGER blob_removed AFTER DELETE ON blobs
  BEGIN UPDATE blob_total SET size = size - length(old.bytes); END;
  CREATE TRIGGER change_file_removed AFTER DELETE ON change_files
  BEGIN
    DELETE FROM blobs WHERE hash IN (old.before, old.after)
      AND NOT EXISTS (SELECT 1 FROM change_files WHERE before = hash OR after = hash);
  END;
  CREATE TRIGGER change_file_confirmed AFTER UPDATE OF after ON change_files
  BEGIN
    DELETE FROM blobs WHERE hash = old.after
      AND NOT EXISTS (SELECT 1 FROM change_files WHERE before = hash OR after = hash);
  END;

  -- Outlives its session, like usage.
  CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    project TEXT NOT NULL,
    session TEXT,
    action TEXT NOT NULL,
    subject TEXT NOT NULL,
    outcome TEXT NOT NULL,
    detail TEXT NOT NULL
  );
  `,
  `
  CREATE TABLE skill_versions (
    id INTEGER PRIMARY KEY,
    folder TEXT NOT NULL,
    name TEXT NOT NULL,
    number INTEGER NOT NULL,
    hash TEXT NOT NULL,
    at INTEGER NOT NULL,
    author TEXT NOT NULL,
    reason TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- A JSON list of [path, blob hash, is executable].
    files TEXT NOT NULL,
    UNIQUE (folder, number)
  );
  CREATE INDEX skill_versions_by_hash ON skill_versions (hash);
  CREATE TABLE skill_blobs (hash TEXT PRIMARY KEY, bytes BLOB NOT NULL);
  CREATE TABLE skill_standings (folder TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
  CREATE TABLE skill_proofs (key TEXT PRIMARY KEY, ok INTEGER NOT NULL, output TEXT NOT NULL, at INTEGER NOT NULL);
  CREATE TABLE skill_records (
    hash TEXT NOT NULL,
    event TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (hash, event)
  ) WITHOUT ROWID;

  -- With a change, a place that a recipe has rewritten. Without, one that it must spare.
  CREATE TABLE recipe_places (
    root TEXT NOT NULL,
    recipe TEXT NOT NULL,
    change INTEGER REFERENCES changes (id) ON DELETE CASCADE,
    moves TEXT,
    path TEXT NOT NULL,
    line TEXT NOT NULL,
    at INTEGER NOT NULL
  );
  CREATE INDEX recipe_places_by_recipe ON recipe_places (root, recipe, path);
  `,
  `
  CREATE TABLE reviews (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    path TEXT NOT NULL,
    -- The last row of change_files that this takes into account.
    entry INTEGER NOT NULL,
    -- While hunks wait for a verdict: JSON of the file's text without them, and with them.
    pending TEXT,
    PRIMARY KEY (session, path)
  );
  `,
  `
  CREATE TABLE memory_entries (
    -- "user", "memory", or a project's key.
    scope TEXT NOT NULL,
    hash TEXT NOT NULL,
    author TEXT NOT NULL,
    at INTEGER NOT NULL,
    session TEXT REFERENCES sessions (id) ON DELETE SET NULL,
    reason TEXT,
    pinned INTEGER NOT NULL,
    uses INTEGER NOT NULL,
    used_at INTEGER NOT NULL,
    PRIMARY KEY (scope, hash)
  ) WITHOUT ROWID;
  `,
  `
  CREATE TABLE episodes (
    session TEXT NOT NULL REFERENCES sessions (id) ON DELETE CASCADE,
    turn INTEGER NOT NULL,
    project TEXT NOT NULL,
    at INTEGER NOT NULL,
    head TEXT,
    moves TEXT NOT NULL,
    procedure TEXT,
    signals TEXT NOT NULL,
    awaits_user INTEGER NOT NULL,
    is_due INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (session, turn)
  );
  CREATE INDEX episodes_by_time ON episodes (project, at);
  CREATE INDEX episodes_by_procedure ON episodes (project, procedure) WHERE procedure IS NOT NULL;

  -- A skill's record outlives the sessions that made it.
  CREATE TABLE skill_episodes (
    hash TEXT NOT NULL,
    session TEXT NOT NULL,
    turn INTEGER NOT NULL,
    role TEXT NOT NULL,
    outcome TEXT,
    PRIMARY KEY (hash, session, turn, role)
  ) WITHOUT ROWID;
  CREATE INDEX skill_episodes_by_turn ON skill_episodes (session, turn);

  CREATE TABLE lessons (
    id INTEGER PRIMARY KEY,
    project TEXT NOT NULL,
    at INTEGER NOT NULL,
    session TEXT REFERENCES sessions (id) ON DELETE SET NULL,
    kind TEXT NOT NULL,
    state TEXT NOT NULL,
    subject TEXT NOT NULL,
    why TEXT NOT NULL,
    remark TEXT NOT NULL,
    change TEXT,
    tokens INTEGER,
    cost REAL
  );
  CREATE INDEX lessons_by_subject ON lessons (project, subject);
  -- The reasons quote the session.
  CREATE TRIGGER lessons_lose_session BEFORE DELETE ON sessions BEGIN
    UPDATE lessons SET why = '', remark = iif(state = 'staged', remark, ''),
      change = json_replace(change, '$.write.reason', '', '$.proposal.reason', 'Learned') WHERE session = old.id;
    UPDATE memory_entries SET reason = NULL WHERE session = old.id;
    UPDATE skill_versions SET reason = 'Learned' WHERE origin = 'the review of session ' || old.id;
  END;
  `,
  `
  ALTER TABLE sessions ADD COLUMN parent TEXT REFERENCES sessions (id) ON DELETE CASCADE;
  CREATE INDEX sessions_by_parent ON sessions (parent) WHERE parent IS NOT NULL;
  `,
  `
  CREATE TABLE schedules (
    name TEXT PRIMARY KEY,
    timing TEXT NOT NULL,
    since INTEGER NOT NULL,
    next_at INTEGER,
    failures INTEGER NOT NULL,
    halt TEXT,
    last_report TEXT,
    reported_at INTEGER NOT NULL
  ) WITHOUT ROWID;

  CREATE TABLE schedule_runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    folder TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    outcome TEXT,
    reason TEXT,
    session TEXT REFERENCES sessions (id) ON DELETE SET NULL,
    branch TEXT,
    tokens INTEGER NOT NULL DEFAULT 0,
    cost REAL
  );
  CREATE INDEX schedule_runs_by_name ON schedule_runs (name, id);
  CREATE INDEX schedule_runs_open ON schedule_runs (id) WHERE outcome IS NULL;

  CREATE TABLE inbox (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    source TEXT NOT NULL,
    title TEXT NOT NULL,
    body TEXT NOT NULL,
    is_failure INTEGER NOT NULL,
    is_read INTEGER NOT NULL DEFAULT 0,
    is_listed INTEGER NOT NULL DEFAULT 1,
    folder TEXT,
    session TEXT,
    key TEXT UNIQUE,
    webhook_error TEXT
  );
  `,
  `
  CREATE INDEX sessions_by_cwd ON sessions (cwd, updated_at, id);
  CREATE INDEX sessions_by_project ON sessions (project, updated_at, id);
  CREATE INDEX usage_by_session ON usage (session);
  CREATE INDEX change_files_by_path ON change_files (path);
  CREATE INDEX recipe_places_by_change ON recipe_places (change);
  CREATE INDEX lessons_by_session ON lessons (session);
  CREATE INDEX schedule_runs_by_session ON schedule_runs (session);

  -- The sums of usage, since each step checks the month's cap. Money is in billionths of a dollar, which add up exactly.
  CREATE TABLE usage_days (
    day TEXT NOT NULL,
    project TEXT NOT NULL,
    model TEXT NOT NULL,
    purpose TEXT NOT NULL,
    calls INTEGER NOT NULL DEFAULT 0,
    input INTEGER NOT NULL DEFAULT 0,
    cached INTEGER NOT NULL DEFAULT 0,
    output INTEGER NOT NULL DEFAULT 0,
    nanodollars INTEGER NOT NULL DEFAULT 0,
    unpriced INTEGER NOT NULL DEFAULT 0,
    estimated INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (day, project, model, purpose)
  ) WITHOUT ROWID;
  INSERT INTO usage_days
  SELECT day, project, model, purpose, count(*), total(input), total(cached), total(output), total(round(cost * 1e9)),
    total(cost IS NULL), total(estimated)
  FROM usage GROUP BY day, project, model, purpose;
  CREATE TRIGGER usage_opened AFTER INSERT ON usage BEGIN
    INSERT OR IGNORE INTO usage_days (day, project, model, purpose) VALUES (new.day, new.project, new.model, new.purpose);
    UPDATE usage_days SET calls = calls + 1, input = input + new.input, cached = cached + new.cached,
      output = output + new.output, nanodollars = nanodollars + ifnull(round(new.cost * 1e9), 0),
      unpriced = unpriced + (new.cost IS NULL), estimated = estimated + new.estimated
    WHERE (day, project, model, purpose) = (new.day, new.project, new.model, new.purpose);
  END;
  CREATE TRIGGER usage_settled AFTER UPDATE ON usage BEGIN
    UPDATE usage_days SET input = input + new.input - old.input, cached = cached + new.cached - old.cached,
      output = output + new.output - old.output,
      nanodollars = nanodollars + ifnull(round(new.cost * 1e9), 0) - ifnull(round(old.cost * 1e9), 0),
      unpriced = unpriced + (new.cost IS NULL) - (old.cost IS NULL), estimated = estimated + new.estimated - old.estimated
    WHERE (day, project, model, purpose) = (new.day, new.project, new.model, new.purpose);
  END;
  `,
  `
  -- What a redo makes of a file that an undo had to merge or force, in place of the entries from first_entry to entry.
  CREATE TABLE ways_back (
    entry INTEGER PRIMARY KEY REFERENCES change_files (id) ON DELETE CASCADE,
    first_entry INTEGER NOT NULL,
    forced INTEGER NOT NULL,
    before TEXT,
    before_mode INTEGER,
    after TEXT,
    after_mode INTEGER
  );
  CREATE INDEX ways_back_by_before ON ways_back (before);
  CREATE INDEX ways_back_by_after ON ways_back (after);
  CREATE TRIGGER blob_still_needed BEFORE DELETE ON blobs
  WHEN EXISTS (SELECT 1 FROM ways_back WHERE before = old.hash OR after = old.hash)
  BEGIN SELECT RAISE(IGNORE); END;
  CREATE TRIGGER way_back_removed AFTER DELETE ON ways_back
  BEGIN
    DELETE FROM blobs WHERE hash IN (old.before, old.after)
      AND NOT EXISTS (SELECT 1 FROM change_files WHERE before = hash OR after = hash);
  END;
  `,
];
