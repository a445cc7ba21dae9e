// Small pieces that several parts of the sidebar use.
import { Component, type ComponentChildren, type VNode } from 'preact';
import type { Attachment } from '../src/messages.ts';

export const Icon = ({ name }: { name: string }) => <i class={`codicon codicon-${name}`} aria-hidden="true" />;
export const Spinner = () => <Icon name="loading codicon-modifier-spin" />;

export function IconButton({ icon, label, onClick }: { icon: string; label: string; onClick(): void }) {
  return (
    <button type="button" class="icon-button" title={label} aria-label={label} onClick={onClick}>
      <Icon name={icon} />
    </button>
  );
}

export function Chip({ attachment, onRemove }: { attachment: Attachment; onRemove?(): void }) {
  const { label, icon, block } = attachment;
  return (
    <span class="chip">
      {block.type === 'image' ? (
        <img alt="" src={`data:${block.mimeType};base64,${block.data}`} />
      ) : (
        <Icon name={icon} />
      )}
      <span class="ellipsis">{label}</span>
      {onRemove && <IconButton icon="close" label={`Remove ${label}`} onClick={onRemove} />}
    </span>
  );
}

export function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="counts">
      {added > 0 && <span class="added">+{added}</span>}
      {removed > 0 && <span class="removed">−{removed}</span>}
    </span>
  );
}

export function Problem({ text }: { text: string }) {
  return (
    <div role="alert">
      {text && (
        <div class="notice error">
          <Icon name="error" />
          <span class="words">{text}</span>
        </div>
      )}
    </div>
  );
}

/** Draws again only when one of `values` has changed. */
export class Memo extends Component<{ values: unknown[]; children: () => VNode | ComponentChildren }> {
  override shouldComponentUpdate({ values }: { values: unknown[] }): boolean {
    return values.some((value, index) => value !== this.props.values[index]);
  }

  render() {
    return this.props.children();
  }
}
