// How a language itself reads some code, as a text without parentheses or layout. Code that it refuses gives null.
import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { Script } from 'node:vm';
import ts from 'typescript5';
import { onTestFinished } from 'vitest';

/** Whether a `?.` further left skips this link of a chain. For a link with its own `?.`, that changes nothing. */
const isSkipped = (node) => ts.isOptionalChain(node) && !node.questionDotToken;

function shapeOf(node) {
  if (ts.isParenthesizedExpression(node)) return shapeOf(node.expression);
  const parts = [];
  ts.forEachChild(node, (child) => void parts.push(shapeOf(child)));
  const traits = [ts.SyntaxKind[node.kind], isSkipped(node) && 'skipped', node.operator];
  return `(${[...traits, ts.isSourceFile(node) ? '' : node.text, ...parts].filter(Boolean).join(' ')})`;
}

export function readJavaScript(code) {
  try {
    new Script(code);
  } catch {
    return null;
  }
  return shapeOf(ts.createSourceFile('a.js', code, ts.ScriptTarget.Latest));
}

const PYTHON = `
import ast, json, sys

class Flatten(ast.NodeTransformer):
    def visit_BoolOp(self, node):
        self.generic_visit(node)
        is_alike = lambda value: isinstance(value, ast.BoolOp) and type(value.op) is type(node.op)
        node.values = [part for value in node.values for part in (value.values if is_alike(value) else [value])]
        return node

for line in sys.stdin:
    code = json.loads(line)
    try:
        compile(code, 'a.py', 'exec')
        shape = ast.dump(Flatten().visit(ast.parse(code)))
    except SyntaxError:
        shape = None
    print(json.dumps(shape), flush=True)
`;

export function pythonReader() {
  const python = spawn('python3', ['-X', 'utf8', '-W', 'ignore', '-c', PYTHON], { stdio: ['pipe', 'pipe', 'inherit'] });
  onTestFinished(() => void python.kill());
  const lines = createInterface({ input: python.stdout })[Symbol.asyncIterator]();
  return async (code) => {
    python.stdin.write(`${JSON.stringify(code)}\n`);
    return JSON.parse((await lines.next()).value);
  };
}
