import { indirect } from './calls.ts';

export const delegate = (...tasks) =>
  indirect('delegate', { tasks: tasks.map((task) => (typeof task === 'string' ? { task } : task)) });

const taskOf = ({ messages }) => JSON.stringify(messages[1].content).match(/You are a subagent.*?\\n\\n([^\\"]*)/)?.[1];

/** Scripts the parent's replies, and each subagent's by the first line of its task. */
export function scriptTeam(model, parent, subagents) {
  const queues = new Map(Object.entries(subagents).map(([task, replies]) => [task, [...replies]]));
  queues.set(undefined, [...parent]);
  function route(request, wire) {
    const reply = queues.get(taskOf(request)).shift() ?? 'Done.';
    return typeof reply === 'function' ? reply(request, wire) : reply;
  }
  model.script(...Array(200).fill(route));
  const requestsOf = (task) => model.requests.filter((request) => taskOf(request) === task);
  return {
    requestsOf,
    /** The tool results that a subagent, or with no task the parent, last sent. */
    resultsOf: (task) =>
      requestsOf(task)
        .at(-1)
        .messages.filter(({ role }) => role === 'tool')
        .map(({ content }) => content),
  };
}
