/** Node's crypto module is loaded at the first hash, because opening a session needs none and it takes 4 ms. */
export const sha256 = (content: string | Buffer) => process.getBuiltinModule('node:crypto').hash('sha256', content);
