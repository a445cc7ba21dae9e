// Who may call. Any web page can send a request to loopback, under its own name too if it controls DNS.

import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { ApiError, quoted } from './errors.ts';

export interface Admission {
  key: string;
  /** Names of this machine beside the usual ones, in lower case. */
  hosts: string[];
  /** Pages that may call from a browser, in lower case. */
  origins: string[];
}

const LOOPBACK_NAMES = ['127.0.0.1', 'localhost', '[::1]'];

const digest = (text: string) => createHash('sha256').update(text).digest();

/** The port is not compared, since a tunnel changes it. */
export function checkHost({ headers }: IncomingMessage, { hosts }: Admission): void {
  const name = (headers.host ?? '').toLowerCase().replace(/:\d+$/, '');
  if ([...LOOPBACK_NAMES, ...hosts].includes(name)) return;
  const remedy = 'Use 127.0.0.1, or start `knack serve` with --allow-host and that name.';
  throw new ApiError(403, 'host_not_allowed', `The Host ${quoted(name)} is not allowed. ${remedy}`);
}

export function checkOrigin({ headers: { origin, host } }: IncomingMessage, { origins }: Admission): void {
  if (origin === undefined || origin === `http://${host}` || origins.includes(origin.toLowerCase())) return;
  const remedy = 'If that is your chat front end, start `knack serve` with --allow-origin and that address.';
  throw new ApiError(403, 'origin_not_allowed', `The Origin ${quoted(origin)} is not allowed. ${remedy}`);
}

export function checkKey({ headers }: IncomingMessage, { key }: Admission): void {
  const [, given] = headers.authorization?.match(/^Bearer +(.+)$/i) ?? [];
  if (given && timingSafeEqual(digest(given), digest(key))) return;
  const remedy = 'Send the value of KNACK_API_KEY as "Authorization: Bearer KEY".';
  throw new ApiError(401, 'invalid_api_key', `The API key is ${given ? 'wrong' : 'missing'}. ${remedy}`);
}
