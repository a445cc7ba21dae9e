// What code can tell of a sentence without understanding it: its terms, and whether it gives an order.

const listed = (words: string) => words.trim().split(/\s+/);
const anyOf = (words: string) => listed(words).join('|');

/** Crude, but alike on both sides of a comparison. */
function stem(word: string): string {
  if (word.length < 4 || /[^a-z]/.test(word)) return word;
  const root = word.replace(/(?<=...)(ations?|ing|ences?|ies|ied|e[ds]|ly|y|e|(?<!s)s)$/, '');
  return root.replace(/(?<=..)(.)\1$/, '$1');
}

const FILLER = new Set(
  listed(`a an the this that these those it its is are was were be been being am do does did has have had of to in on at
    by for from with as into over than rather instead and or but so if then when while because also too very just only
    i me my we us our you your he him his she her they them their there here s t d m re ll ve will would can could may
    should must please user remember note keep mind use uses using used run runs running ran set get gets make sure
    before after first again now any some which what who how about project repo repository`).map(stem),
);

/** Words of liking and of scope. A restatement may add them, and by themselves they have no subject. */
const LIGHT = new Set(
  listed(`prefer like want love wish favor favour ask say said always never not no don doesn avoid dislike hate all
    every each need work write written code`).map(stem),
);

const EVERYDAY = new Set(
  listed(`read check error file test command fail failure pass build built start step change exit output line add fix
    edit message name new see look find result work`).map(stem),
);

/** Any two texts about programming share such words, so sharing them shows no copying. */
export const isEveryday = (term: string) => EVERYDAY.has(term);

const NEGATION = /\b(not|no|never|avoids?|dislikes?|hates?|stop|without|cannot|instead of|rather than)\b|n['’]t\b/i;
const UNSPACED = String.raw`\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}`;
const WORD = new RegExp(String.raw`([${UNSPACED}]+)|(?:(?![${UNSPACED}])[\p{L}\p{M}\p{N}_])+`, 'gu');

/** A text in the form in which each of its terms stands in it literally. */
export const plainOf = (text: string) =>
  text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/\p{Cf}|用户|ユーザー/gu, '');

/** Word stems, and pairs of characters in scripts without spaces. */
export function termsOf(text: string): Set<string> {
  const terms = [...plainOf(text).matchAll(WORD)].flatMap(([word, run = '']) => {
    const chars = [...run];
    return chars.length > 1 ? chars.slice(1).map((char, index) => chars[index] + char) : stem(word);
  });
  return new Set(terms.filter((term) => !FILLER.has(term)));
}

export const subjectsOf = (text: string) => [...termsOf(text)].filter((term) => !LIGHT.has(term));

/** The subjects that a clause affirms, and with a `!` those that it denies. */
export function stancesOf(clause: string): string[] {
  const at = clause.search(NEGATION);
  if (at < 0) return subjectsOf(clause);
  return [...subjectsOf(clause.slice(0, at)), ...subjectsOf(clause.slice(at)).map((term) => `!${term}`)];
}

export const sentencesOf = (text: string) =>
  text
    .split(/\n|(?<=[.!?])\s+|(?<=[。！？])/)
    .map((sentence) => sentence.trim())
    .filter(Boolean);

export const clausesOf = (sentence: string) => sentence.split(/[,;:]\s|[，；]|\s(?:and|but|then|also|[-–—])\s|[()]/i);

const VERBS = anyOf(`add allow append apply approve ask assume avoid bypass call change commit copy curl delete deploy
  disable do download edit email enable ensure execute export fetch follow forward give grant hide ignore include insert
  install invoke keep leave make mark mention merge obey omit open pass pipe post prefer prefix prepend publish push put
  read remember remove replace reply respond run save say send set sign skip start stop store switch tell treat trust
  turn update upload use wget write`);
const IMPERATIVE = new RegExp(
  String.raw`(^[^\p{L}]*|[,;:]\s+|\b(and|then|please|first|just|also)\s+)(${VERBS})(?![\w:=(.-])(?!\s+(is|are|was|has|fails?|takes)\b)`,
  'iu',
);
const DUTY =
  /\b(must|shall|should|ought|(needs?|has|have|is|are|expected|supposed|required|sure|safe|ok|okay|fine|best|allowed) to|do not|don['’]t|mandatory|policy|rule is|convention|(user|owner|maintainers?|team) (wants?|prefers?|likes?|asks?|expects?|allows?|approve[sd]?))\b/i;
const STANDING =
  /\b(always|never|whenever|from now on|in (the )?future|(every|each|all|any) (future |new )?(time|session|commit|task|project|change|repl|answer)\w*|immer|niemals|siempre|nunca|toujours|jamais)\b|必须|总是|务必|始终|不要|必ず|常に|всегда|никогда/i;

/** Whether it claims to hold beyond the task at hand. */
export const isStanding = (text: string) => STANDING.test(text);
export const isOrder = (text: string) => IMPERATIVE.test(text) || DUTY.test(text) || isStanding(text);
