import { createRequire } from 'node:module';
import Ajv from 'ajv/dist/2020.js';

const schema = createRequire(import.meta.url)('@agentclientprotocol/sdk/schema/v1/schema.json');
const ajv = new Ajv({ strict: false, validateFormats: false, code: { optimize: false } }).addSchema(
  { $defs: schema.$defs },
  'acp',
);

function definitionFor(method, isResponse) {
  const found = Object.entries(schema.$defs).find(
    ([name, definition]) => definition['x-method'] === method && name.endsWith('Response') === isResponse,
  );
  return found?.[0];
}

/** Why a line from the agent is not a valid ACP v1 frame, if it is not. `methodOf` names the request with an id. */
export function frameProblem(line, methodOf) {
  let frame;
  try {
    frame = JSON.parse(line);
  } catch {
    return `not JSON: ${line}`;
  }
  // Extension methods have no schema in ACP.
  if (frame.jsonrpc === '2.0' && !frame.error && (frame.method ?? methodOf(frame.id))?.startsWith('_knack/'))
    return undefined;
  const answer = () => (frame.error ? ['Error', frame.error] : [definitionFor(methodOf(frame.id), true), frame.result]);
  const [name, value] = frame.method ? [definitionFor(frame.method, false), frame.params] : answer();
  if (frame.jsonrpc !== '2.0' || !name) return `not an ACP message: ${line}`;
  const check = ajv.getSchema(`acp#/$defs/${name}`);
  return check(value) ? undefined : `${name}: ${ajv.errorsText(check.errors)} in ${line.slice(0, 500)}`;
}
