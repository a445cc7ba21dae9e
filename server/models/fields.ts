// Servers leave out any field of an event, so each is read with a default.
import { isRecord } from '../config/validate.ts';

export type Fields = Record<string, unknown>;

export const fields = (value: unknown): Fields => (isRecord(value) ? value : {});
export const records = (value: unknown) => (Array.isArray(value) ? value.filter(isRecord) : []);
export const count = (value: unknown) => (typeof value === 'number' && value > 0 ? Math.round(value) : 0);
export const textIn = (value: unknown) => (typeof value === 'string' ? value : '');
