// What the recall benchmarks share.
import { readFileSync } from 'node:fs';
import { importSources } from './sources.mjs';

export const loadServer = (...files) => importSources('server', files);

/** Each conversation as `sessions` of turns, and the `questions` whose evidence names at least one of them. */
export function readLocomo(path) {
  if (!path) throw new Error('Give the path of locomo10.json, from data/ in github.com/dial481/locomo-audit.');
  return JSON.parse(readFileSync(path, 'utf8')).map(({ conversation, qa }) => {
    const names = Object.keys(conversation).filter((name) => /^session_\d+$/.test(name));
    const sessions = names.map((name) => ({
      at: Date.parse(conversation[`${name}_date_time`].replace(/.* on /, '').concat(' 12:00')),
      turns: conversation[name].map(({ speaker, dia_id, text, blip_caption }) => ({
        label: dia_id,
        isUser: speaker === conversation.speaker_a,
        text: `${speaker}: ${text}${blip_caption ? ` (${blip_caption})` : ''}`,
      })),
    }));
    const labels = new Set(sessions.flatMap(({ turns }) => turns.map(({ label }) => label)));
    const questions = qa.map(({ question, evidence, category }) => ({
      question,
      category,
      evidence: [...new Set(evidence.join(' ').match(/D\d+:\d+/g))].filter((label) => labels.has(label)),
    }));
    return { sessions, questions: questions.filter(({ evidence }) => evidence.length > 0) };
  });
}

/** Writes a session with its own times, as the store would have. `say` returns the id of the message's event. */
export function writeSession({ database }, id, project, at) {
  database.run('INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, NULL)', id, project, project, 'A session', at, at);
  const insert = 'INSERT INTO events (session, at, type, data) VALUES (?, ?, ?, ?)';
  const append = (type, data) => Number(database.run(insert, id, at, type, JSON.stringify(data)).lastInsertRowid);
  return function say(isUser, text) {
    if (isUser) return append('user', { parts: [{ type: 'text', text }] });
    const event = append('text', { text });
    append('reply', { provider: 'bench', model: 'bench', calls: [] });
    return event;
  };
}
