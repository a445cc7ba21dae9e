// Real VS Code (code-server) with the packaged extension, driven in Chromium.
import { spawn } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { expect, inject, onTestFinished } from 'vitest';
import { freePort } from '../support/free-port.ts';
import { put, ROOT } from '../support/rig.ts';
import { CODE_SERVER, chromiumProgram } from './programs.mjs';

const SHOTS = join(ROOT, 'test-results');
export const QUIET_SETTINGS = {
  'telemetry.telemetryLevel': 'off',
  'update.mode': 'none',
  'extensions.autoUpdate': false,
  'extensions.autoCheckUpdates': false,
  'extensions.ignoreRecommendations': true,
  'workbench.enableExperiments': false,
  'workbench.startupEditor': 'none',
  'workbench.tips.enabled': false,
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.colorTheme': 'Dark Modern',
  'files.autoSave': 'off',
  'editor.minimap.enabled': false,
  'editor.quickSuggestions': { other: 'off' },
  'chat.disableAIFeatures': true,
  'git.openRepositoryInParentFolders': 'never',
  'typescript.disableAutomaticTypeAcquisition': true,
  'npm.fetchOnlinePackageInfo': false,
  'json.schemaDownload.enable': false,
  'remote.autoForwardPorts': false,
  'security.workspace.trust.startupPrompt': 'never',
};

/** code-server and a browser page that has not been opened yet. */
export async function startCodeServer(
  rig,
  { settings = {}, asksForTrust = false, extensions = inject('extensions') } = {},
) {
  const data = join(rig.root, 'vscode');
  put(join(data, 'User/settings.json'), JSON.stringify({ ...QUIET_SETTINGS, ...settings }));
  const address = `127.0.0.1:${await freePort()}`;
  const flags = ['--auth=none', `--bind-addr=${address}`, `--user-data-dir=${data}`, `--extensions-dir=${extensions}`];
  flags.push('--disable-telemetry', '--disable-update-check', '--disable-getting-started-override', '--disable-proxy');
  if (!asksForTrust) flags.push('--disable-workspace-trust');
  const env = { ...rig.env, EXTENSIONS_GALLERY: '{}' };
  const server = spawn(CODE_SERVER[0], [CODE_SERVER[1], ...flags], { env, detached: true, stdio: 'ignore' });
  const browser = await chromium.launch({
    executablePath: chromiumProgram(),
    args: ['--disable-gpu', '--disable-quic'],
  });
  onTestFinished(async () => {
    await browser.close();
    process.kill(-server.pid, 'SIGKILL');
  });
  const page = await browser.newPage({
    viewport: { width: 1280, height: 800 },
    permissions: ['clipboard-read', 'clipboard-write'],
  });
  page.setDefaultTimeout(60_000);
  await expect
    .poll(() =>
      fetch(`http://${address}/healthz`).then(
        ({ ok }) => ok,
        () => false,
      ),
    )
    .toBe(true);
  return { page, address, data };
}

/** VS Code on the rig's project, or on a `.code-workspace` file. */
export async function startVsCode(rig, { workspace = '', ...options } = {}) {
  const { page, address, data } = await startCodeServer(rig, options);
  const chat = page.frameLocator('iframe.webview.ready').frameLocator('#active-frame');
  const quickInput = page.locator('.quick-input-box input');
  async function pick(typed, label) {
    await page.keyboard.press('F1');
    await quickInput.fill(typed);
    await page.locator('.quick-input-list .monaco-list-row', { hasText: label }).first().click();
  }
  const code = {
    page,
    chat,
    quickInput,
    messageBox: chat.getByLabel('Message to Knack'),
    run: (title) => pick(`>${title}`, title),
    async useTheme(name) {
      await code.run('Preferences: Color Theme');
      await quickInput.fill(name);
      await page.locator('.quick-input-list .monaco-list-row', { hasText: name }).first().click();
    },
    async open(name, line = 1) {
      await pick(`${name}:${line}`, name.split('/').at(-1));
      await page.locator(`.editor-instance .monaco-editor.focused[data-uri$="${name}"]`).waitFor();
    },
    /** Opens the sidebar, and makes it as wide as people keep a chat. */
    async showChat() {
      await page.locator('.activitybar a.action-label[aria-label^="Knack"]').click();
      await chat.locator('main').waitFor();
      const { x, width } = await page.locator('.part.sidebar').boundingBox();
      await page.mouse.move(x + width, 300);
      await page.mouse.down();
      await page.mouse.move(440, 300, { steps: 3 });
      await page.mouse.up();
    },
    async say(text) {
      await code.messageBox.fill(text);
      await code.messageBox.press('Enter');
    },
    button: (name) => chat.getByRole('button', { name, exact: typeof name === 'string' }),
    /** Waits for these words in the conversation. */
    shows: (text) => chat.getByRole('log').getByText(text).last().waitFor(),
    idle: () => code.button('Stop (Esc)').waitFor({ state: 'detached' }),
    editorText: async () =>
      (await page.locator('.editor-group-container.active .view-lines').last().innerText()).replaceAll('\u00a0', ' '),
    /** The text of Knack's output channel. */
    log: () =>
      readdirSync(join(data, 'logs'), { recursive: true })
        .filter((name) => name.endsWith('Knack.log'))
        .map((name) => readFileSync(join(data, 'logs', name), 'utf8'))
        .join(''),
    async screenshot(name) {
      mkdirSync(SHOTS, { recursive: true });
      await page.screenshot({ path: join(SHOTS, `vscode-${name}.png`) });
    },
  };
  // Not which comes after the browser has closed.
  onTestFinished(async ({ task }) => {
    if (task.result?.state !== 'fail') return;
    await code.screenshot(`failed-${task.name.slice(0, 20).replace(/\W+/g, '-')}`);
    console.error(code.log());
  });
  await page.goto(`http://${address}/?${new URLSearchParams(workspace ? { workspace } : { folder: rig.cwd })}`);
  await page.locator('.activitybar a.action-label[aria-label^="Knack"]').waitFor();
  return code;
}
