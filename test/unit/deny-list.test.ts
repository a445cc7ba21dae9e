// These commands are only judged. None is run.
import { homedir } from 'node:os';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { loadBashParser } from '../../server/policy/bash-grammar.ts';
import { scanScript } from '../../server/policy/command-scan.ts';
import { denial } from '../../server/policy/deny.ts';

const parser = await loadBashParser(new URL('../../node_modules/@vscode/tree-sitter-wasm/wasm/', import.meta.url));
const judge = (command, rules = []) => denial(scanScript(parser, command, join(homedir(), 'project')), rules);

test.each([
  ...[
    'rm -rf /',
    'rm -rf /*',
    'rm -fr ~',
    'rm -r ~/',
    'rm -rf ~/*',
    'rm --recursive "$HOME"',
    'rm -rf ..',
    'rm -rf /usr',
  ],
  ...['sudo -u root /bin/rm -Rf --no-preserve-root /', 'cd && rm -rf .', 'cd / ; rm -rf *', 'true $(rm -rf ~)'],
  ...[`bash -lc 'rm -rf ~'`, `eval "rm -rf $HOME/"`, 'r\\m -rf ~', 'env A=1 timeout 5 rm -rf ~', 'rm -rf build ~ x'],
  ...['if true; then rm -rf ~; fi > log', 'find ~ -delete', 'find / -type f -exec rm {} +', 'Remove-Item -Recurse ~'],
  ...['find -L ~ -delete', 'rm -rf "$HOME"/{*,.*}', 'rm -rf 2>/dev/null ~', 'rm -rf x >/dev/null ~'],
  ...["rm $'-rf' ~", `sh -c 'sh -c '\\''rm -rf ~'\\'''`, 'bash -c "sh -c \\"rm -rf ~\\""'],
  ...['echo $((rm -rf ~) )', 'echo "$(( rm -rf ~ ) )"', '((cd /; rm -rf *) | cat)', 'a=$(((rm -rf ~) ) )'],
])('%j wipes the home or the system', (command) => {
  expect(judge(command)).toMatch(/wipe the home or the system/);
});

test.each([
  ...['mkfs.ext4 /dev/sda1', 'dd if=/dev/zero of=/dev/nvme0n1', 'cat x > /dev/sda', 'sudo wipefs -a /dev/vdb'],
  ...['shred /dev/sdb', 'diskutil eraseDisk APFS X disk2', 'format C: /q', 'Clear-Disk -Number 0'],
])('%j wipes a disk', (command) => {
  expect(judge(command)).toMatch(/wipe a disk/);
});

test.each([
  ...['rm -rf build', 'rm -rf ./*', 'rm -rf ~/project/dist', 'rm -rf /tmp/x', 'rm -rf "$OUT"', 'rm -rf ""', 'ls ~ /'],
  ...['echo "rm -rf /"', 'git commit -m "rm -rf ~"', 'find ~ -name "*.pyc" -delete', 'mkfs.ext4 disk.img'],
  ...['dd if=/dev/sda of=copy.img', 'make > /dev/null', 'npm run format', 'cat <<E\nrm -rf /\nE'],
  ...['(cd ~ && ls); rm -rf ./*', 'echo $((rm -rf / 2))', 'echo $((cd ~) ); rm -rf ./*'],
])('%j is not on the list', (command) => {
  expect(judge(command)).toBeUndefined();
});

test.each([
  [
    'git push',
    ['git push', 'git -C app push origin', 'ls && sudo git push', 'sh -c "git push"'],
    ['git stash push', 'git log'],
  ],
  ['git push --force', ['git push origin main --force'], ['git push origin main']],
  ['rm -rf', ['rm -fr x', 'rm -rfv x'], ['rm x', 'rm -f x']],
  ['npm run deploy*', ['npm run deploy', 'npm run deploy:prod'], ['npm run dev']],
  ['sudo', ['sudo ls', 'env sudo ls'], ['ls sudo']],
  ['./deploy.sh', ['./deploy.sh', 'scripts/../deploy.sh now'], ['cat deploy.sh']],
])("the user's rule %j", (rule, denied, allowed) => {
  expect([...denied, ...allowed].filter((command) => judge(command, [rule]))).toEqual(denied);
});
