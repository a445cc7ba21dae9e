// The yaml package, behind limits. It is CommonJS: imported dynamically from a bundle, it has named exports only
// through this file.
import * as yaml from 'yaml';
import { KnackError } from './errors.ts';

export { isScalar, stringify } from 'yaml';

/** The package compares each key of a map with every other. */
const MAX_TOKENS = 40_000;
const MAX_DEPTH = 100;

type Options = yaml.ParseOptions & yaml.DocumentOptions & yaml.SchemaOptions;

/** Stops at the first token too many, before any tree is built. */
function withinLimits(text: string): string {
  const parser = new yaml.Parser();
  let tokens = 0;
  for (const token of new yaml.Lexer().lex(text)) {
    if (token !== yaml.CST.SCALAR && token.trim()) tokens++;
    // Blank lines are tokens too, and each takes memory.
    else tokens += 0.25;
    if (tokens > MAX_TOKENS) throw new KnackError('invalid', 'it has over 40,000 keys, values and marks. Shorten it');
    Array.from(parser.next(token));
    if (parser.stack.length > MAX_DEPTH + 2)
      throw new KnackError('invalid', `it is nested over ${MAX_DEPTH} deep. Flatten it`);
  }
  return text;
}

/** The package itself bounds how often aliases multiply, but allows one inside its own anchor. */
function withoutLoops<Parsed extends yaml.Document>(document: Parsed): Parsed {
  yaml.visit(document, {
    Alias(_key, { source }, ancestors) {
      if (ancestors.some((node) => yaml.isCollection(node) && node.anchor === source))
        throw new KnackError('invalid', `its alias *${source} stands inside its own anchor. Remove it`);
    },
  });
  return document;
}

export const parseDocument = (text: string, options?: Options) =>
  withoutLoops(yaml.parseDocument(withinLimits(text), options));

export const parseAllDocuments = (text: string, options?: Options) =>
  yaml.parseAllDocuments(withinLimits(text), options).map(withoutLoops);

/** Throws a `KnackError` past a limit, and the package's own error for a slip of syntax. */
export function parse(text: string, options?: Options & yaml.ToJSOptions): unknown {
  const document = parseDocument(text, options);
  if (document.errors[0]) throw document.errors[0];
  try {
    return document.toJS(options);
  } catch (error) {
    if (!String(error).includes('Excessive alias count')) throw error;
    throw new KnackError('invalid', 'its aliases repeat a value over 100 times. Use fewer');
  }
}
