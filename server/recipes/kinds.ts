// Tree-sitter grammars name like things alike, so a few patterns classify the nodes of every language.
import type { Node } from './syntax.ts';
import { escapeRegex } from './tokens.ts';

const BLOCK =
  /^(program|module|source_file|statement_list|(field_)?declaration_list|import_spec_list)$|block$|_body$|^switch_(case|default)$/;
const OPERATION =
  /binary|unary|ternary|conditional_expression|_operator$|lambda|arrow_function|closure_expression|^await|^yield|assignment_expression|named_expression|sequence|(as|satisfies|cast|range|reference|instanceof)_expression|^(union|intersection|function|conditional|bounded)_type$|^(index_type_query|type_assertion)$/;
const ACCESS =
  /^(attribute|call|subscript|method_(invocation|reference)|(field|array)_access|(array|lookup)_type)$|(member|selector|field|call|subscript|index|slice|type_assertion|try|non_null)_expression/;
const MEMBER =
  /^(attribute|field_access|method_invocation|qualified_type)$|(member|selector|field)_expression|^scoped_/;

const FUNCTION =
  /^(function|method|constructor|generator_function)_(item|declaration|definition|expression)$|^(arrow|generator)_function$/;

const LITERAL = /string|number|integer|float|_literal$|^(true|false|null|none|nil|undefined)$/;

/** The `a` of `{ a }`, which is a key and a variable at once. */
export const SHORTHAND_KINDS = 'shorthand_property_identifier shorthand_property_identifier_pattern';

/** The kinds under which one name appears where it is declared, imported, called or used as a type. */
export const NAME_KINDS = `identifier type_identifier field_identifier property_identifier shorthand_field_identifier
  ${SHORTHAND_KINDS}`;

/** Holds statements or declarations. */
export const isBlock = (node: Node | undefined): boolean =>
  node !== undefined && (BLOCK.test(node.kind) || node.parent === undefined);

/** Holds items between brackets, such as arguments. */
export const isList = (node: Node | undefined): boolean =>
  node !== undefined &&
  !isBlock(node) &&
  !/parenthesized|interpolation|jsx|condition/.test(node.kind) &&
  /^[([{<]$/.test(node.children[0]?.kind ?? '');

export const isComment = (node: Node): boolean => node.kind.endsWith('comment');

/** Free text: a comment, or what stands between quotes. */
export const isProse = (node: Node): boolean =>
  /comment$|_content$|string_fragment$|^jsx_text$|^regex_pattern$/.test(node.kind);

export const isName = (node: Node): boolean => node.kind.includes('identifier') && node.children.length === 0;

/** Stands among the arguments of a macro, which the grammar reads as bare tokens. */
export const isToken = (node: Node): boolean => /^token_(tree|repetition)$/.test(node.parent?.kind ?? '');

export const isLiteral = (node: Node): boolean => LITERAL.test(node.kind) && !/^(func|composite)_/.test(node.kind);

export const isMember = (node: Node): boolean => MEMBER.test(node.kind);

/** An option or an entry: a key with its value. */
export const isPair = (node: Node | undefined): boolean =>
  /pair|keyword_argument|keyed_element|jsx_attribute/.test(node?.kind ?? '');

export const isKey = (node: Node): boolean => isPair(node.parent) && node.parent?.named[0] === node;

/** One of the values of a type, such as `Color.RED`. */
export const isVariant = (node: Node): boolean => isMember(node) && /^[A-Z]\w*(\.|::)[A-Z]\w*$/.test(node.text);

export const isCall = (node: Node): boolean => /^call|_invocation$|^new_expression|^object_creation/.test(node.kind);

/** An expression that falls apart beside an operator that binds more tightly. */
export const isOperation = (node: Node): boolean => OPERATION.test(node.kind);

export const isFunction = (node: Node): boolean => FUNCTION.test(node.kind);

/** Stands before a dot, an index or the arguments of a call. */
export const isAccessed = ({ parent, start }: Node): boolean =>
  parent !== undefined && ACCESS.test(parent.kind) && parent.start === start;

/** Stands where an operation may need parentheses. */
export const isOperand = (node: Node): boolean =>
  node.parent !== undefined && (isOperation(node.parent) || isAccessed(node));

/** A spread or named argument, which means nothing outside a list. */
export const needsList = (node: Node): boolean =>
  /_splat$|^(spread_element|keyword_argument|variadic_argument)$/.test(node.kind);

export function statementOf(node: Node): Node {
  return node.parent && !isBlock(node.parent) ? statementOf(node.parent) : node;
}

/** A name that is only ever used before a dot, as those of modules and classes are. Variables are also passed around. */
export function isNamespace(node: Node): boolean {
  if (!isName(node) || /^(self|this|cls)$/.test(node.text)) return false;
  let top = node;
  while (top.parent?.parent) top = top.parent;
  return (
    /^[A-Z]/.test(node.text) ||
    !new RegExp(`(?<![\\w.'"])${escapeRegex(node.text)}(?![\\w'"]|\\s*(\\.|::))`).test(top.text)
  );
}
