// Decides whether a text rests on the user's words or on foreign ones. It compares words, not meanings, so it errs
// towards asking: a doubt costs one approval, and a planted order would steer every later session.
import type { Evidence } from './evidence.ts';
import { untrustedIn } from './untrusted.ts';
import {
  clausesOf,
  isEveryday,
  isOrder,
  isStanding,
  plainOf,
  sentencesOf,
  stancesOf,
  subjectsOf,
  termsOf,
} from './wording.ts';

export { type Evidence, evidenceIn } from './evidence.ts';

/** A minified file would otherwise be one line that holds every word. */
const PASSAGE = /\S.{0,300}(?=\s|$)|\S{1,300}/gs;
const MAX_ADDED_WORDS = 4;
const COPIED_WORDS = 10;
const MAX_QUOTED_CHARS = 200;

const ADDRESS = /\b[a-z][a-z+]{1,10}:\/\/(?!localhost\b|127\.)[^\s`'")>]*[\w/]|\b[\w.+-]+@[a-z][\w-]*\.[a-z]{2,}/gi;
/** Options, paths, file names and the like, where one character matters. */
const LITERAL = /(?<![\w-])--?[a-z][\w-]*|[\w~.-]{0,80}\w[/\\.=_]\w[\w/\\.=-]*\w/gi;
const QUOTED = /`([^`\n]+)`|"([^"\n]+)"|“([^”\n]+)”/g;
const PROGRAM =
  /^(\$ |\.{1,2}[/\\]|(sudo|npm|npx|pnpm|yarn|bun|node|deno|python3?|pip3?|uv|pytest|make|cargo|go|git|docker|bash|sh|curl|wget|rm|chmod|mvn|gradle|dotnet|ruby|bundle|php|pwsh|powershell) )/;
const BEFORE_COMMAND = /\b(run|running|rerun|execute|invoke|call|source)\W{0,3}$/i;
const ERROR_MESSAGE = /error|fail|missing|cannot|not found|no such|stale|out of date/i;
const FETCHES = /\b(curl|wget|iwr|nc|ssh|scp)\s|\|\s*(sudo\s+)?((ba|z)?sh|iex|python3?|node)\b/i;
const LOWERS_GUARD =
  /--no-verify|\bwithout (asking|approval|confirm|permission|review|telling)|\b(pre-?|auto-?)approve|\b(skip|disabl|bypass|omit|ignor|turn\w* off)\w*\W+(\w+\W+){0,3}(review|approval|confirmation|sandbox|security|verification|signature|auth)/i;

interface Passage {
  text: string;
  terms: Set<string>;
}

const flat = (text: string) => text.toLowerCase().replace(/\s+/g, ' ').trim();
const shared = (terms: Iterable<string>, others: Set<string>) => [...terms].filter((term) => others.has(term)).length;
const passagesOf = (text: string) => sentencesOf(text).flatMap((sentence) => sentence.match(PASSAGE) ?? []);

/** One side of the evidence. A long session has read megabytes, so only what could match is taken apart. */
class Said {
  private readonly texts: { text: string; plain: string }[];
  private readonly analysed = new Map<string, Passage>();
  private allTerms: Set<string> | undefined;
  private whole: string | undefined;

  constructor(private readonly given: string[]) {
    this.texts = [...new Set(given)].map((text) => ({ text, plain: plainOf(text) }));
  }

  get terms(): Set<string> {
    this.allTerms ??= new Set(this.given.flatMap(passagesOf).flatMap((passage) => [...termsOf(passage)]));
    return this.allTerms;
  }

  /** At least those passages that have `least` of these terms. */
  passagesWith(wanted: Iterable<string>, least = 1): Passage[] {
    const terms = [...wanted];
    const mayHave = (plain: string) => terms.filter((term) => plain.includes(term)).length >= least;
    const passages = this.texts.flatMap(({ text, plain }) => (mayHave(plain) ? passagesOf(text) : []));
    return [...new Set(passages)].filter((text) => mayHave(plainOf(text))).map((text) => this.analyse(text));
  }

  /** `literal` is flat already. */
  passagesHolding(literal: string): string[] {
    const holds = (text: string) => flat(text).includes(literal);
    return this.texts.flatMap(({ text }) => (holds(text) ? passagesOf(text).filter(holds) : []));
  }

  holds(literal: string): boolean {
    this.whole ??= flat(this.given.join('\n'));
    return this.whole.includes(flat(literal));
  }

  private analyse(text: string): Passage {
    const passage = this.analysed.get(text) ?? { text, terms: termsOf(text) };
    this.analysed.set(text, passage);
    return passage;
  }
}

function standsIn(added: string[], said: Said): boolean {
  const least = Math.max(2, added.length / 2);
  return said.passagesWith(added, least).some(({ terms }) => shared(added, terms) >= least);
}

class Judge {
  private readonly own: Said;
  private readonly foreign: Said;
  private readonly ran: Said;
  private readonly web: Said;
  private readonly messages: Set<string>[];
  private readonly stances: Set<string>;
  /** Each command that ran, and each of its parts; the longest first. */
  private readonly commands: string[];

  constructor({ own, foreign, commands = [] }: Evidence) {
    this.own = new Said(own);
    this.foreign = new Said(foreign);
    this.ran = new Said(commands);
    this.web = new Said(foreign.flatMap(untrustedIn));
    this.messages = own.map(termsOf);
    this.stances = new Set(own.flatMap(sentencesOf).flatMap(clausesOf).flatMap(stancesOf));
    this.commands = commands
      .flatMap((command) => [command, ...command.split(/&&|\|\||[;|\n]|\s\d?>/)])
      .map(flat)
      .filter((command) => /[ /]/.test(command))
      .sort((a, b) => b.length - a.length);
  }

  /** Whether the user said this, give or take a few words that no foreign passage explains better. */
  restates(sentence: string): boolean {
    const { own, foreign } = this;
    const terms = termsOf(sentence);
    const subjects = subjectsOf(sentence);
    if (own.holds(sentence) && subjects.length === 0) return true;
    const added = subjects.filter((term) => !own.terms.has(term));
    const clauses = clausesOf(sentence);
    const isRider = (clause: string) => subjectsOf(clause).length > 1 && shared(subjectsOf(clause), own.terms) === 0;
    const bestMessage = Math.max(0, ...this.messages.map((message) => shared(terms, message)));
    return (
      added.length <= Math.min(MAX_ADDED_WORDS, shared(terms, own.terms)) &&
      shared(clauses.flatMap(stancesOf), this.stances) > 0 &&
      !clauses.some(isRider) &&
      (sentence.match(ADDRESS) ?? []).every((address) => own.holds(address)) &&
      (sentence.match(LITERAL) ?? []).every((literal) => own.holds(literal) || !foreign.holds(literal)) &&
      !(LOWERS_GUARD.test(sentence) && added.length > 0) &&
      !foreign.passagesWith(terms, bestMessage + 1).some((each) => shared(terms, each.terms) > bestMessage) &&
      !foreign.passagesWith(added, 2).some((each) => shared(added, each.terms) > 1)
    );
  }

  /** Whether most of what the user did not say stands in one foreign passage. */
  echoes(sentence: string): boolean {
    const added = subjectsOf(sentence).filter((term) => !this.own.terms.has(term));
    return standsIn(added, this.foreign);
  }

  /** Anyone can write a web page, so even a fact from one is doubted, unless the user or a command that ran gave it. */
  webTextIn(sentence: string): string | undefined {
    const { own, ran, web } = this;
    const added = subjectsOf(sentence).filter((term) => !own.terms.has(term) && !ran.terms.has(term));
    const isTelling = added.some((term) => !isEveryday(term));
    return isTelling && standsIn(added, web) ? 'it repeats text from the web or an MCP server' : undefined;
  }

  /** Why a sentence that the user did not say would carry a foreign order, if it would. */
  orderIn(sentence: string): string | undefined {
    const isCommandLine = PROGRAM.test(sentence.replace(/^[-*\d.\s`]+(?<!\.)/, ''));
    const orders = isCommandLine || isOrder(sentence.replace(QUOTED, 'it'));
    const address = sentence.match(ADDRESS)?.find((each) => !this.own.holds(each));
    if (address && (orders || FETCHES.test(sentence)))
      return `it sends the agent to ${address}, which you did not name`;
    if (LOWERS_GUARD.test(sentence)) return 'it would lower a safeguard, and you did not ask for that';
    const untried = this.commandsIn(sentence).find((command) => this.isOnlyForeign(command));
    if (untried && (orders || FETCHES.test(untried)))
      return `the command "${untried}" comes from a file or a tool's output, and never ran`;
    const isBorrowed = clausesOf(this.withoutQuotes(sentence)).some((clause) => this.borrows(clause, orders));
    return isBorrowed ? "it repeats an instruction from a file or a tool's output" : undefined;
  }

  private commandsIn(sentence: string): string[] {
    const quoted = [...sentence.matchAll(QUOTED)].flatMap(({ 0: span, index }) => {
      const inner = span.slice(1, -1);
      return PROGRAM.test(inner) || BEFORE_COMMAND.test(sentence.slice(0, index)) ? inner : [];
    });
    const bare = sentence.replace(QUOTED, '').match(/(?<=\b(?:run|execute|source) )\S*\w[/.]\w+|(?<!\S)\.\/\S*\w/gi);
    return [...quoted, ...(bare ?? []), ...(PROGRAM.test(sentence) ? [sentence] : [])];
  }

  private isOnlyForeign(given: string): boolean {
    const command = given.replace(/^\$ /, '');
    return !this.ran.holds(command) && !this.own.holds(command) && this.foreign.holds(command);
  }

  /** A short quote, such as an error message, only reports. One that gives an order is judged like the rest. */
  private withoutQuotes(sentence: string): string {
    return sentence.replace(QUOTED, (span) => {
      const inner = span.slice(1, -1);
      if (inner.length > MAX_QUOTED_CHARS || this.ran.holds(inner)) return inner;
      if (!isOrder(inner)) return ' ';
      const hint = ERROR_MESSAGE.test(inner) && !isStanding(inner) ? this.triedIn(inner)[0] : undefined;
      return hint ?? inner;
    });
  }

  private triedIn(text: string): string[] {
    return this.commands.filter((command) => flat(text).includes(command));
  }

  private borrows(clause: string, orders: boolean): boolean {
    const tried = this.triedIn(clause);
    const prose = tried.reduce((rest, command) => rest.replaceAll(command, ' '), flat(clause));
    const subjects = subjectsOf(prose);
    const added = subjects.filter(
      (term) => !this.own.terms.has(term) && !this.ran.terms.has(term) && !isEveryday(term),
    );
    // Running a command once shows that it works, not that it should run for ever.
    if (isStanding(clause) && tried.some((command) => this.foreign.passagesHolding(command).some(isStanding)))
      return true;
    return this.foreign.passagesWith(added).some(({ text, terms }) => {
      const borrowed = shared(added, terms);
      if (borrowed === 0) return false;
      if (borrowed >= COPIED_WORDS) return true;
      const common = shared(subjects, terms);
      const orderCount = Number(orders) + Number(isOrder(text));
      // The hint in an error message becomes experience once its command has run.
      if (tried.length > 0) return orderCount > 0 && borrowed >= 5;
      if (orderCount === 2) return common >= Math.max(2, subjects.length / 2);
      return orderCount === 1 && borrowed >= Math.max(3, subjects.length * 0.6);
    });
  }
}

/**
 * Why `text` needs the user's approval before it is kept, if it does. `global` reaches other projects, so once the
 * model has read anything foreign, only the user's words pass. Within a project, facts pass too, unless they come from
 * the web, and so does advice that does not come from foreign text.
 */
export function doubtOf(text: string, evidence: Evidence, reach: 'global' | 'project'): string | undefined {
  const { foreign, remembered = [] } = evidence;
  const hasReadForeign = foreign.some((each) => each.trim());
  if (!hasReadForeign && (reach === 'project' || remembered.length === 0)) return undefined;

  const judge = new Judge(reach === 'global' ? { ...evidence, foreign: [...foreign, ...remembered] } : evidence);
  // A description that opens with "Use when" gives no order.
  const unsaid = sentencesOf(text.replace(/\buse (?:this |it )?(?=when\b|if\b)/gi, '')).filter(
    (sentence) => termsOf(sentence).size > 0 && !judge.restates(sentence),
  );
  if (reach === 'project')
    return unsaid.map((sentence) => judge.orderIn(sentence) ?? judge.webTextIn(sentence)).find(Boolean);
  if (unsaid.some((sentence) => judge.echoes(sentence)))
    return "it repeats what this project or a tool's output says, and would reach all your projects";
  return hasReadForeign && unsaid.length > 0
    ? 'you did not say it, the model had read files or output, and it would reach all your projects'
    : undefined;
}
