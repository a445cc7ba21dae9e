import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: { include: ['test/homes/write-home.ts'], testTimeout: 600_000, expect: { poll: { timeout: 60_000 } } },
});
