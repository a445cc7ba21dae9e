import { join } from 'node:path';
import { readableEntries } from './paths.ts';

/** Folders and files in which tools keep credentials, wherever they lie. */
const CREDENTIAL_PATHS = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker/config.json',
  '.config/gcloud',
  '.config/gh',
  '.config/git/credentials',
  '.cargo/credentials',
  '.cargo/credentials.toml',
  '.gem/credentials',
  '.m2/settings.xml',
  '.gradle/gradle.properties',
  '.terraform.d/credentials.tfrc.json',
  '.password-store',
  '.local/share/keyrings',
  'Library/Keychains',
  '.hermes/auth.json',
  '.openclaw/credentials',
  '.codex/auth.json',
  '.cache/huggingface/token',
  '.config/op',
  '.config/rclone',
  '.config/github-copilot',
];

const SECRET_GLOBS = [
  '.env',
  '.env.*',
  '*.env',
  '.envrc',
  '.dev.vars',
  '.netrc',
  '_netrc',
  '.npmrc',
  '.pypirc',
  '.pgpass',
  '.htpasswd',
  '.git-credentials',
  '.vault-token',
  'credentials.json',
  '.credentials.json',
  'secrets.json',
  'secrets.yaml',
  'secrets.yml',
  'id_rsa',
  'id_dsa',
  'id_ecdsa',
  'id_ed25519',
  '*.pem',
  '*.key',
  '*.p12',
  '*.pfx',
  '*.jks',
  '*.keystore',
  '*.tfvars',
  '*.tfstate',
];

const SECRET_NAME = new RegExp(`^(${SECRET_GLOBS.join('|').replaceAll('.', '\\.').replaceAll('*', '.*')})$`, 's');
const TEMPLATE_NAME = /(^|\.)(example|sample|template|dist|defaults)(\.|$)/;
const CREDENTIAL_PART = new RegExp(`/(${CREDENTIAL_PATHS.join('|').toLowerCase().replaceAll('.', '\\.')})(/|$)`);

export function isSecretPath(path: string): boolean {
  const plain = `/${path.toLowerCase().replaceAll('\\', '/')}`;
  const name = plain.slice(plain.lastIndexOf('/') + 1);
  return (SECRET_NAME.test(name) && !TEMPLATE_NAME.test(name)) || CREDENTIAL_PART.test(plain);
}

/** In the home only: where browsers, shells and other agents keep what was typed into them. */
const PRIVATE_IN_HOME = [
  '.mozilla',
  '.config/google-chrome',
  '.config/chromium',
  '.config/BraveSoftware',
  '.pki',
  'Library/Application Support/Google/Chrome',
  'Library/Application Support/Firefox',
  'Library/Cookies',
  '.bash_history',
  '.zsh_history',
  '.local/share/fish/fish_history',
  '.psql_history',
  '.mysql_history',
  '.knack',
  '.claude.json',
  '.claude/.credentials.json',
  '.hermes/.env',
  '.openclaw',
];

/** The paths in a user's home that may hold credentials. Not all exist. */
export function credentialsIn(home: string): string[] {
  const named = readableEntries(home).filter((entry) => !entry.isDirectory() && isSecretPath(entry.name));
  return [...CREDENTIAL_PATHS, ...PRIVATE_IN_HOME, ...named.map(({ name }) => name)].map((path) => join(home, path));
}

/** Those that hold their secrets as named values, which can be learned and masked. */
export const credentialFilesIn = (home: string) =>
  [
    '.aws/credentials',
    '.npmrc',
    '.pypirc',
    '.git-credentials',
    '.env',
    '.config/gh/hosts.yml',
    '.cargo/credentials.toml',
  ].map((path) => join(home, path));

const SECRET_VARIABLE =
  /(^|_)(KEYS?|APIKEY|TOKEN|SECRET|SECRETS|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|PAT)(_|$)|(TOKEN|SECRET|PASSWORD|_PASS|_PWD|_AUTH)$|^OPENAI_CUSTOM_HEADERS$/i;
/** git reads these as a numbered set, and fails if one is missing. */
const GIT_SETTING = /^GIT_CONFIG_KEY_\d+$/;

/** Whether a variable or a setting of this name is likely to hold a secret. */
export const isSecretName = (name: string) => SECRET_VARIABLE.test(name) && !GIT_SETTING.test(name);
