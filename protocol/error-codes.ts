// What ACP adds to the error codes of JSON-RPC.

/** ACP calls it "authentication required". */
export const NEEDS_SETUP = -32000;
export const NOT_FOUND = -32002;
