import type { RequestPermissionRequest, ToolCallContent, ToolCallUpdate } from '@agentclientprotocol/sdk';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { DIFFS_SHOWN } from '../../protocol/diffs.ts';
import type { ToolMeta } from '../../protocol/meta.ts';
import { Approval } from './approval.tsx';
import { DiffView, patchOf } from './diff.tsx';
import { call } from './host.ts';
import { Markdown } from './markdown.tsx';
import { Icon, IconButton, LineCounts, Spinner } from './parts.tsx';
import { state } from './state.ts';

const ICONS: Record<string, string> = {
  read: 'file',
  edit: 'edit',
  search: 'search',
  execute: 'terminal',
  think: 'checklist',
  fetch: 'globe',
};

const wasRefused = ({ _meta }: ToolCallUpdate) => (_meta?.knack as ToolMeta | undefined)?.refused;

function Content({ content, followsEnd }: { content: ToolCallContent[]; followsEnd: boolean }) {
  const box = useRef<HTMLDivElement>(null);
  useLayoutEffect(() => {
    if (followsEnd) box.current?.scrollTo(0, box.current.scrollHeight);
  }, [content, followsEnd]);
  const isNamed = content.filter(({ type }) => type === 'diff').length > 1;
  return (
    <div class="tool-content" ref={box}>
      {content.map((each, index) => {
        if (each.type === 'diff') return <DiffView key={index} diff={each} isNamed={isNamed} />;
        return (
          each.type === 'content' && each.content.type === 'text' && <Markdown key={index} text={each.content.text} />
        );
      })}
    </div>
  );
}

function Outcome({ tool, isWaiting }: { tool: ToolCallUpdate; isWaiting: boolean }) {
  const { status } = tool;
  if (wasRefused(tool)) return <span class="quiet">refused</span>;
  if (status === 'completed') return <span class="unseen">done</span>;
  if (status === 'failed') return <span class="failed">failed</span>;
  return isWaiting ? <span class="unseen">waiting for you</span> : <Spinner />;
}

/** Edits and commands start open, since they are what the user wants to watch. */
export function ToolCard({ tool, approval }: { tool: ToolCallUpdate; approval?: RequestPermissionRequest }) {
  const [choice, setChoice] = useState<boolean>();
  const content = approval?.toolCall.content ?? tool.content ?? [];
  const patches = content.flatMap((each) => (each.type === 'diff' ? patchOf(each) : []));
  const startsOpen = !wasRefused(tool) && (tool.kind === 'execute' || patches.length > 0);
  const isOpen = content.length > 0 && (Boolean(approval) || (choice ?? startsOpen));
  const [place] = tool.locations ?? [];
  const sum = (side: 'added' | 'removed') => patches.reduce((total, patch) => total + patch[side], 0);
  return (
    <div class={`tool ${isOpen || approval ? 'open' : ''} ${approval ? 'asking' : ''}`}>
      <div class="row tool-head">
        <button
          type="button"
          class="row plain"
          aria-expanded={isOpen}
          title={tool.title ?? ''}
          onClick={() => setChoice(!isOpen)}
        >
          <Icon name={ICONS[tool.kind ?? ''] ?? 'tools'} />
          <span class={`ellipsis ${tool.kind === 'execute' ? 'mono' : ''}`}>
            {approval && tool.kind === 'execute' ? 'Run this command?' : tool.title}
          </span>
          <LineCounts added={sum('added')} removed={sum('removed')} />
          {patches.length === DIFFS_SHOWN && <span class="quiet">in the first {DIFFS_SHOWN} files</span>}
          <Outcome tool={tool} isWaiting={Boolean(approval)} />
        </button>
        {place && tool.kind !== 'search' && (
          <IconButton
            icon="go-to-file"
            label="Open file"
            onClick={() =>
              call('openFile', { path: place.path, line: place.line ?? patches[0]?.firstLine }).catch(state.report)
            }
          />
        )}
      </div>
      {isOpen && <Content content={content} followsEnd={tool.kind === 'execute' && !approval} />}
      {approval && <Approval request={approval} />}
    </div>
  );
}
