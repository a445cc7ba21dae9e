import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratchFolder } from './rig.ts';

/** Self-signed. `path` is for NODE_EXTRA_CA_CERTS. */
export function certificateFor(name) {
  const [key, cert] = ['key.pem', 'cert.pem'].map((file) => join(scratchFolder(), file));
  const fixed = `req -x509 -newkey rsa:2048 -nodes -subj /CN=${name} -addext subjectAltName=DNS:${name}`;
  execFileSync('openssl', [...fixed.split(' '), '-keyout', key, '-out', cert], { stdio: 'pipe' });
  return { path: cert, key: readFileSync(key), cert: readFileSync(cert) };
}
