import type { ComponentChildren, VNode } from "preact";

export interface NoticeContent {
  text: string;
  isError?: boolean;
  action?: { label: string; onClick(): void };
}

export function Notice({ text, isError, action, onDismiss }: NoticeContent & { onDismiss?(): void }): VNode {
  return (
    <div class={isError ? "notice error" : "notice"} role={isError ? "alert" : "status"}>
      <span>{text}</span>
      {action && (
        <button type="button" class="text-button" onClick={action.onClick}>
          {action.label}
        </button>
      )}
      {onDismiss && (
        <button type="button" class="text-button" onClick={onDismiss}>
          Dismiss
        </button>
      )}
    </div>
  );
}

export function LoadingIndicator({ text, children }: { text: string; children?: ComponentChildren }): VNode {
  return (
    <p class="empty-state loading" role="status">
      {text} {children}
    </p>
  );
}
