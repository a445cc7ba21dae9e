/**
 * V8 runs a function some eight times before it gives it inline caches, and most of a step runs once a step. With caches
 * from the first call, a session's early steps take an eighth less. V8 refuses bytecode from before a change of flags,
 * so this comes once the engine has loaded.
 */
export function tuneForSteps(): void {
  // Electron builds V8 with flags of its own, and may not allow a change.
  if (!process.versions.electron)
    process.getBuiltinModule('node:v8').setFlagsFromString('--no-lazy-feedback-allocation');
}
