// The board's own database, which all profiles share.
import { Database } from './database.ts';

const MIGRATIONS = [
  `CREATE TABLE tasks (
     id INTEGER PRIMARY KEY AUTOINCREMENT,
     project TEXT NOT NULL,
     cwd TEXT NOT NULL,
     text TEXT NOT NULL,
     "check" TEXT,
     profile TEXT NOT NULL,
     state TEXT NOT NULL DEFAULT 'open',
     reason TEXT,
     question TEXT,
     attempts INTEGER NOT NULL DEFAULT 0,
     attemptLimit INTEGER NOT NULL,
     tokens INTEGER NOT NULL DEFAULT 0,
     tokenLimit INTEGER NOT NULL,
     budget INTEGER NOT NULL,
     holder TEXT,
     beats INTEGER NOT NULL DEFAULT 0,
     branch TEXT,
     start TEXT
   );
   CREATE INDEX tasks_by_state ON tasks (project, state);
   CREATE INDEX held_tasks ON tasks (project) WHERE holder IS NOT NULL;
   CREATE TABLE dependencies (task INTEGER NOT NULL, prior INTEGER NOT NULL, PRIMARY KEY (task, prior));
   CREATE TABLE notes (
     id INTEGER PRIMARY KEY,
     task INTEGER NOT NULL,
     at INTEGER NOT NULL,
     kind TEXT NOT NULL,
     author TEXT NOT NULL,
     text TEXT NOT NULL
   );
   CREATE INDEX notes_by_task ON notes (task);
   CREATE TABLE answers (task INTEGER NOT NULL, question TEXT NOT NULL, allowed INTEGER NOT NULL,
     PRIMARY KEY (task, question));
   CREATE TABLE stops (project TEXT PRIMARY KEY, count INTEGER NOT NULL);`,
  `ALTER TABLE tasks ADD COLUMN hasNews INTEGER NOT NULL DEFAULT 0;
   CREATE INDEX tasks_with_news ON tasks (project) WHERE hasNews;`,
];

export interface TaskRow {
  id: number;
  project: string;
  cwd: string;
  text: string;
  check: string | null;
  profile: string;
  /** An open task is waiting or ready, as its dependencies decide. */
  state: 'open' | 'running' | 'blocked' | 'review' | 'done' | 'cancelled';
  reason: string | null;
  /** The fingerprint of the approval that it is blocked on. */
  question: string | null;
  attempts: number;
  attemptLimit: number;
  tokens: number;
  tokenLimit: number;
  /** The tokens that a retry grants anew. */
  budget: number;
  /** The fencing token of the current claim. */
  holder: string | null;
  beats: number;
  branch: string | null;
  /** The commit at which its own work starts. */
  start: string | null;
  /** An attempt has brought it to rest, and no inbox has been told. */
  hasNews: 0 | 1;
}

export interface Note {
  at: number;
  kind: 'event' | 'comment' | 'failure' | 'handoff' | 'question' | 'answer' | 'ending';
  author: 'user' | 'agent' | 'worker' | 'knack';
  text: string;
}

type NewTask = Pick<TaskRow, 'project' | 'cwd' | 'text' | 'check' | 'profile' | 'attemptLimit' | 'budget'>;

export class TaskStore {
  private readonly database: Database;

  constructor(path: string) {
    this.database = new Database(path, MIGRATIONS);
  }

  transaction<T>(work: () => T): T {
    return this.database.transaction(work);
  }

  add(task: NewTask, after: number[]): number {
    const { lastInsertRowid } = this.database.run(
      `INSERT INTO tasks (project, cwd, text, "check", profile, attemptLimit, tokenLimit, budget)
       VALUES (@project, @cwd, @text, @check, @profile, @attemptLimit, @budget, @budget)`,
      task,
    );
    for (const prior of new Set(after))
      this.database.run('INSERT INTO dependencies VALUES (?, ?)', lastInsertRowid, prior);
    return Number(lastInsertRowid);
  }

  get(id: number): TaskRow | undefined {
    return this.database.get('SELECT * FROM tasks WHERE id = ?', id);
  }

  all(project: string): TaskRow[] {
    return this.database.all('SELECT * FROM tasks WHERE project = ? ORDER BY id', project);
  }

  held(project: string): TaskRow[] {
    return this.database.all('SELECT * FROM tasks WHERE project = ? AND holder IS NOT NULL', project);
  }

  withNews(project: string): TaskRow[] {
    return this.database.all('SELECT * FROM tasks WHERE project = ? AND hasNews', project);
  }

  ready(project: string): TaskRow[] {
    return this.database.all(
      `SELECT * FROM tasks WHERE project = ? AND state = 'open' AND holder IS NULL AND NOT EXISTS (
         SELECT 1 FROM dependencies JOIN tasks AS earlier ON earlier.id = prior
         WHERE task = tasks.id AND earlier.state != 'done')
       ORDER BY id`,
      project,
    );
  }

  /** The tasks that this one depends on. */
  priors(id: number): TaskRow[] {
    const sql = 'SELECT tasks.* FROM dependencies JOIN tasks ON id = prior WHERE task = ? ORDER BY id';
    return this.database.all(sql, id);
  }

  update(id: number, change: Partial<TaskRow>): void {
    const columns = Object.keys(change).map((column) => `"${column}" = @${column}`);
    this.database.run(`UPDATE tasks SET ${columns.join(', ')} WHERE id = @id`, { ...change, id });
  }

  /** Says whether the claim still stands. */
  beat(id: number, holder: string): boolean {
    const sql = "UPDATE tasks SET beats = beats + 1 WHERE id = ? AND holder = ? AND state = 'running'";
    return this.database.run(sql, id, holder).changes > 0;
  }

  charge(id: number, tokens: number): void {
    this.database.run('UPDATE tasks SET tokens = tokens + ? WHERE id = ?', tokens, id);
  }

  note(id: number, kind: Note['kind'], author: Note['author'], text: string): void {
    const sql = 'INSERT INTO notes (task, at, kind, author, text) VALUES (?, ?, ?, ?, ?)';
    this.database.run(sql, id, Date.now(), kind, author, text);
  }

  notes(id: number): Note[] {
    return this.database.all('SELECT at, kind, author, text FROM notes WHERE task = ? ORDER BY id', id);
  }

  answer(id: number, question: string, isAllowed: boolean): void {
    this.database.run('INSERT OR REPLACE INTO answers VALUES (?, ?, ?)', id, question, Number(isAllowed));
  }

  /** Undefined if the user has not answered it. */
  isAllowed(id: number, question: string): boolean | undefined {
    const sql = 'SELECT allowed FROM answers WHERE task = ? AND question = ?';
    const row = this.database.get<{ allowed: number }>(sql, id, question);
    return row && row.allowed === 1;
  }

  requestStop(project: string): void {
    this.database.run('INSERT INTO stops VALUES (?, 1) ON CONFLICT DO UPDATE SET count = count + 1', project);
  }

  stopCount(project: string): number {
    return this.database.get<{ count: number }>('SELECT count FROM stops WHERE project = ?', project)?.count ?? 0;
  }

  check(): void {
    this.database.check();
  }

  close(): void {
    this.database.close();
  }
}
