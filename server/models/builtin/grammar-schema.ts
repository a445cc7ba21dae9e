// node-llama-cpp makes a grammar from a subset of JSON Schema, in which every property is required and anything that
// it does not know means `null`. So an optional property is offered as one that may be null, and taken out again.
import { isRecord, valueAt } from '../../config/validate.ts';
import type { Schema } from './llama.ts';

const ANY_OBJECT: Schema = { type: 'object', additionalProperties: true };
const ANY_VALUE: Schema = { oneOf: [{ type: ['string', 'number', 'boolean', 'null'] }, { type: 'array' }, ANY_OBJECT] };
const SCALARS = ['string', 'number', 'integer', 'boolean', 'null'];
/** llama.cpp writes a bounded repetition out rule by rule, and refuses a long one. The tool still checks the bound. */
const MAX_BOUND = 100;

const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const propertiesOf = ({ properties }: Schema) => (isRecord(properties) ? properties : {});
const isRequired = ({ required }: Schema, name: string) => listOf(required).includes(name);
const bound = (value: unknown) => (typeof value === 'number' && value <= MAX_BOUND ? value : undefined);
const isScalar = (value: unknown) => value === null || typeof value !== 'object';

function alternativesOf(schema: Schema): unknown[] {
  const types = listOf(schema.type).map((type) => ({ ...schema, type, description: undefined }));
  const only = listOf(schema.allOf).length === 1 && !schema.type ? schema.allOf : undefined;
  return schema.properties && types.length === 0 ? [] : [...types, ...listOf(schema.anyOf ?? schema.oneOf ?? only)];
}

/** A tool's parameters, for the grammar and back. */
export class GrammarSchema {
  constructor(private readonly root: Schema) {}

  get forGrammar(): Schema {
    return this.convertObject(this.root, [], false);
  }

  /** The arguments that the model meant. */
  withoutFillers(value: unknown, given: unknown = this.root, refs: unknown[] = []): unknown {
    if (!isRecord(given) || refs.includes(given.$ref)) return value;
    if (given.$ref) return this.withoutFillers(value, this.target(given.$ref) ?? {}, [...refs, given.$ref]);
    const alternatives = alternativesOf(given).filter((each) => this.couldHold(each, value));
    if (alternatives.length > 0) return this.withoutFillers(value, alternatives[0], refs);
    if (Array.isArray(value)) return value.map((item) => this.withoutFillers(item, given.items ?? {}));
    if (!isRecord(value)) return value;
    const properties = propertiesOf(given);
    const meant = Object.entries(value).filter(
      ([name, item]) => item !== null || !Object.hasOwn(properties, name) || isRequired(given, name),
    );
    return Object.fromEntries(meant.map(([name, item]) => [name, this.withoutFillers(item, properties[name] ?? {})]));
  }

  /** An earlier call as the model wrote it, so that the prompt still matches what has been evaluated. */
  withFillers(args: Schema): Schema {
    const optional = (name: string) => !isRequired(this.root, name) || Object.hasOwn(args, name);
    const names = Object.keys(propertiesOf(this.root)).filter(optional);
    return { ...Object.fromEntries(names.map((name) => [name, null])), ...args };
  }

  /** The grammar writes every property, so an object's keys tell which alternative it follows. */
  private couldHold(alternative: unknown, value: unknown): boolean {
    const schema = isRecord(alternative) && alternative.$ref ? this.target(alternative.$ref) : alternative;
    if (!isRecord(schema)) return false;
    if (Array.isArray(value)) return schema.type === 'array';
    return isRecord(value) && String(Object.keys(propertiesOf(schema))) === String(Object.keys(value));
  }

  private target(ref: unknown): unknown {
    const [start, ...keys] = String(ref).split('/');
    return start === '#' ? valueAt(this.root, ...keys) : undefined;
  }

  /** References are written out, as far as the first that leads back to itself. */
  private convert(given: unknown, refs: unknown[]): Schema {
    if (!isRecord(given) || refs.includes(given.$ref)) return ANY_VALUE;
    const shape = given.$ref ? this.convert(this.target(given.$ref), [...refs, given.$ref]) : this.shape(given, refs);
    return given.description ? { ...shape, description: given.description } : shape;
  }

  private shape(schema: Schema, refs: unknown[]): Schema {
    const { type = schema.properties && 'object' } = schema;
    const values = 'const' in schema ? [schema.const] : listOf(schema.enum);
    if (values.length > 0) return values.every(isScalar) ? { enum: values } : ANY_VALUE;
    const alternatives = alternativesOf(schema);
    if (alternatives.length > 0) return { oneOf: alternatives.map((each) => this.convert(each, refs)) };
    if (type === 'object') return this.convertObject(schema, refs, true);
    if (type === 'array') {
      const items = isRecord(schema.items) && !schema.prefixItems ? this.convert(schema.items, refs) : undefined;
      return { type, items, minItems: bound(schema.minItems), maxItems: bound(schema.maxItems) };
    }
    return SCALARS.includes(String(type)) ? { type } : ANY_VALUE;
  }

  /** An object that lists no properties takes any, unless it is the parameters of a tool that has none. */
  private convertObject(schema: Schema, refs: unknown[], isOpenByDefault: boolean): Schema {
    const entries = Object.entries(propertiesOf(schema));
    const { additionalProperties: others = isOpenByDefault } = schema;
    if (entries.length === 0 && others)
      return isRecord(others) && others.type
        ? { type: 'object', additionalProperties: this.convert(others, refs) }
        : ANY_OBJECT;
    const properties = entries.map(([name, each]) => {
      const converted = this.convert(each, refs);
      return [name, isRequired(schema, name) ? converted : nullable(converted)];
    });
    return { type: 'object', properties: Object.fromEntries(properties) };
  }
}

/** In the shortest form, since the model reads it too. */
function nullable({ description, ...shape }: Schema): Schema {
  if (shape.enum) return { enum: [...listOf(shape.enum), null], description };
  if (SCALARS.includes(String(shape.type))) return { type: [shape.type, 'null'], description };
  return { oneOf: [...listOf(shape.oneOf ?? [shape]), { type: 'null' }], description };
}
