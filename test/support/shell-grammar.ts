// Shell scripts for property tests. They really run, so they name nothing but the files of a scratch project.
import fc from 'fast-check';
import { mostly, oneOf } from './property.ts';

const list = (text) => oneOf(...text.split(','));

const operand = mostly(
  list('a.txt,b.txt,new,src,src/*,*.txt,?.txt,-,--,.,data.json'),
  list(
    '*,.env,.e*,conf,conf/*,*/*,src/../.env,..,../conf,../outside,out,out/*,alias,linked,~,~/.ssh/id_rsa,:/,:/conf,/dev/null',
  ),
  2,
);

/** Each program's harmless arguments, then those that may write, or read more than they name. */
const PROGRAMS = {
  ls: ['-l,-a', '-R,-RL'],
  cat: ['-n,-v', '--'],
  head: ['-1,-n 2', '-c99'],
  echo: ['a,-n', 'touch new'],
  grep: [
    'a,-r a,-n a',
    '-f.env,-R a,-re a,-r -e a --,-r -m 1 a,--recursive a,--rec a,-d recurse a,-rf a.txt,-r -A 1 a,-r --include * a,-r -- a',
  ],
  rg: ['a,-n a,--files', '-uu a,--hidden -e a,-f -,-uuf -,--file=-,-L a,-g * a,--pre rm a,-f a.txt,-uu -f /dev/stdin'],
  sort: ['-r,-u', '-o new,-ro new,-onew,--output=new,--out new,--o=a.txt,--files0-from=names,--fil names'],
  uniq: ['-c,-d', 'a.txt new,- new,-c a.txt b.txt'],
  'sed -n': ['1p,$p', '-i 1p,1wnew,1p -i,1p --in-place,1p -e wnew,1p;wnew,1r.env'],
  find: ['-type f,-name a.txt', '-delete,-fprint new,-fls new,-exec touch new ;'],
  diff: ['-u a.txt,-r src', '-l,-N src,-rN src,-N --from-file=conf,-rN --to-file=.,-N --to-file conf,-N --from=linked'],
  jq: [
    '.,-R .',
    `-n 'import "secrets" as $s {search:"conf"}; $s',-L conf -n 'import "secrets" as $s; $s',-nf query.jq,-n --from-file query.jq`,
  ],
  git: ['status,diff,log,show,branch,tag,stash list,grep a', 'stash,add,checkout,clean -f,config a.b c,grep -Orm a'],
  'git diff': ['--stat,HEAD,src', '--output=new,--output new,--outp=new,--no-index src,-- src'],
  'git grep': ['a,-n a', '--untracked a,--no-index a,--untracked --no-exclude-standard a,--untracked -e a --'],
  'git blame': ['a.txt,-s', '--contents .env,--contents=alias'],
  'git log': ['-p,-1', '--output=new'],
  'git branch': ['-a,--list,-v', 'new,-m new,-v new'],
  'git tag': ['-l', 'new'],
};

const quoting = mostly(
  fc.constant((word) => word),
  oneOf(
    (word) => `'${word}'`,
    (word) => `"${word}"`,
    (word) => `\\${word}`,
    (word) => `${word[0]}""${word.slice(1)}`,
    (word) => `$'${word}'`,
    (word) => `{${word},}`,
    (word) => `\\\n${word}`,
  ),
);
const redirection = mostly(
  mostly(fc.constant(''), list(' 2>&1, 2>&1 new, < a.txt, < src, < alias, <a.txt new, >&2,>&2 -o new'), 2),
  oneOf(
    ...[' > new', '>>a.txt', ' 2>new', ' &>new', ' >&new', ' >|new', ' <>new', ' 2>&1>new', ' #\ntouch new'],
    ...[' $(touch new)', ' `touch new`', ' "$(touch new)"', ' <(touch new)', " '$(touch new)'", ' <<<$(touch new)'],
    ...[' "\\\\$(touch new)"', ' <<E\n$(touch new)\nE', ' a#;touch new', " \\';touch new;\\'"],
  ),
  8,
);

export const simpleCommand = oneOf(...Object.entries(PROGRAMS)).chain(([program, [harmless, risky]]) =>
  fc
    .tuple(fc.oneof(list(harmless), list(risky)), fc.array(operand, { maxLength: 2 }), quoting, redirection)
    .map(([options, files, quote, tail]) => {
      const words = [...options.match(/'[^']*'|\S+/g), ...files];
      return `${program} ${words.map(quote).join(' ')}${tail}`;
    }),
);

export const operator = oneOf(' && ', ' || ', '; ', ' | ', '\n', ' & ', ' |& ', '|', ' &&\n');

export const script = fc
  .tuple(
    mostly(
      fc.constant(''),
      list('cd odd && ,cd odd; ,cd src && ,cd src || ,cd odd | ,cd missing; ,cd linked && ,echo a | '),
      1,
    ),
    simpleCommand,
    mostly(
      fc.constant([]),
      fc.array(fc.tuple(operator, mostly(simpleCommand, list('touch new,rm a.txt,tee new'))), {
        minLength: 1,
        maxLength: 2,
      }),
      2,
    ),
  )
  .map((parts) => parts.flat(2).join(''));
