// The stretch of time that a question names, such as "yesterday" or "in May 2025".

export const DAY_MS = 86_400_000;
const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const DAY = String.raw`(\d{1,2})(?:st|nd|rd|th)?\b`;
const DATE = new RegExp(
  String.raw`\b(in |last |during )?(?:${DAY} (?:of )?)?(${MONTHS.join('|')})\b(?: ${DAY})?(?:,? ?(\d{4}))?`,
  'g',
);
const COUNTS = 'one two three four five six seven eight nine ten'.split(' ');
const AGO = new RegExp(String.raw`\b(\d{1,3}|a|${COUNTS.join('|')}) (day|week|month)s? ago\b`);
/** The days in each unit, and by how many a speaker may be off. */
const UNITS: Record<string, [days: number, slack: number]> = { day: [1, 0], week: [7, 3], month: [30, 15] };
const DAYS_BACK: [RegExp, from: number, to: number][] = [
  [/\b(today|tonight|this (morning|afternoon|evening))\b/, 0, 0],
  [/\b(yesterday|last night)\b/, 1, 1],
  [/\bthis week\b/, 6, 0],
  [/\blast week\b/, 13, 1],
  [/\bthis month\b/, 30, 0],
  [/\blast month\b/, 61, 7],
];

export interface Period {
  from: number;
  to: number;
}

function calendarPeriod(year: number, month: number, day?: number): Period {
  const from = new Date(year, month, day ?? 1).getTime();
  return { from, to: day ? from + DAY_MS : new Date(year, month + 1).getTime() };
}

/** `words` is the part of the question that names it, in lower case. */
export function periodIn(question: string, now: number): (Period & { words: string }) | undefined {
  const text = question.toLowerCase();
  const iso = text.match(/\b(\d{4})-(\d\d)-(\d\d)\b/);
  if (iso) return { ...calendarPeriod(Number(iso[1]), Number(iso[2]) - 1, Number(iso[3])), words: iso[0] };

  for (const [words, lead, dayBefore, name = '', dayAfter, year] of text.matchAll(DATE)) {
    // On their own, "may" and "march" are verbs.
    if (!lead && !dayBefore && !dayAfter && !year) continue;
    const inYear = (each: number) =>
      calendarPeriod(each, MONTHS.indexOf(name), Number(dayBefore ?? dayAfter) || undefined);
    const thisYear = new Date(now).getFullYear();
    const latestYear = inYear(thisYear).from > now ? thisYear - 1 : thisYear;
    return { ...inYear(year ? Number(year) : latestYear), words };
  }

  const midnight = new Date(now).setHours(0, 0, 0, 0);
  const daysBack = (from: number, to: number) => ({ from: midnight - from * DAY_MS, to: midnight - (to - 1) * DAY_MS });
  const ago = text.match(AGO);
  if (ago) {
    const [words, said = '', unit = ''] = ago;
    const count = /\d/.test(said) ? Number(said) : Math.max(COUNTS.indexOf(said), 0) + 1;
    const [days, slack] = UNITS[unit] ?? [1, 0];
    return { ...daysBack(count * days + slack, count * days - slack), words };
  }

  for (const [pattern, from, to] of DAYS_BACK) {
    const words = text.match(pattern)?.[0];
    if (words) return { ...daysBack(from, to), words };
  }
  return undefined;
}

export const daysOutside = ({ from, to }: Period, at: number) => Math.max(0, from - at, at - to) / DAY_MS;
