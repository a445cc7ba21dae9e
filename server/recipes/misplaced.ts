// Code that a language refuses, though its grammar here accepts it. The rules are listed by family of languages.
const anyOf = (kinds: string) => ({ any: kinds.split(' ').map((kind) => ({ kind })) });

/** An `await` whose nearest function is not `async`. */
function strayAwait(kind: string, functions: string) {
  const isAsync = { has: { regex: '^(\\w+ )*async( \\w+)*$' } };
  return { kind, inside: { ...anyOf(functions), not: isAsync, stopBy: anyOf(functions) } };
}

/** A call that is assigned to, as when a field has become a method. The position is slow to find, so it comes last. */
const assignedCall = (kind: string, writes: string) => ({ kind, all: [{ inside: anyOf(writes) }, { nthChild: 1 }] });

/** Before Python 3.12, a field of an f-string cannot hold the string's own quote, or a backslash. */
const brokenField = (quote: string) => ({
  kind: 'interpolation',
  regex: quote.length === 1 ? `[${quote}\\n\\\\]` : `${quote}|\\\\`,
  inside: { has: { kind: 'string_start', regex: `^\\w*${quote}$` } },
});

const JAVASCRIPT_FUNCTIONS =
  'function_declaration function_expression arrow_function method_definition generator_function generator_function_declaration';

export const MISPLACED: Record<string, Record<string, unknown>[]> = {
  JavaScript: [
    assignedCall('call_expression', 'update_expression'),
    // `-a ** b`
    { ...anyOf('unary_expression await_expression'), precedes: { regex: '^\\*\\*$' } },
    strayAwait('await_expression', JAVASCRIPT_FUNCTIONS),
    // `() => yield a`
    { kind: 'yield_expression', inside: { kind: 'arrow_function', stopBy: anyOf(JAVASCRIPT_FUNCTIONS) } },
  ],
  Python: [
    // `f(a=1, b)`
    {
      ...anyOf('keyword_argument dictionary_splat'),
      inside: { kind: 'argument_list' },
      precedes: { stopBy: 'end', not: { any: [{ kind: 'keyword_argument' }, { regex: '^[*#,)\\\\]' }] } },
    },
    ...['"', "'", '"""', "'''"].map(brokenField),
    strayAwait('await', 'function_definition lambda'),
    assignedCall('call', 'delete_statement'),
  ],
  Go: [
    // `f(a..., b)`
    { kind: 'variadic_argument', precedes: { stopBy: 'end', not: { regex: '^[,)/]' } } },
    assignedCall('call_expression', 'inc_statement dec_statement'),
    { kind: 'call_expression', inside: assignedCall('expression_list', 'assignment_statement') },
  ],
  Rust: [
    strayAwait('await_expression', 'function_item closure_expression async_block'),
    // Without a dot it is a pattern, as in `Pair(a, b) = c`.
    {
      ...assignedCall('call_expression', 'assignment_expression compound_assignment_expr'),
      has: { kind: 'field_expression' },
    },
  ],
  Java: [assignedCall('method_invocation', 'update_expression')],
};
