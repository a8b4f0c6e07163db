// Keeps clicks and the keyboard focus on the intended element when an action changes the layout.

let requestedFocus: { selector: string; caretOffset?: number } | undefined;

/** Focuses the element that matches `selector` at the next call of `applyFocusRequest`. */
export function requestFocus(selector: string, caretOffset?: number): void {
  requestedFocus = { selector, caretOffset };
}

/** Call it after each render of the page. */
export function applyFocusRequest(): void {
  if (!requestedFocus) return;
  const { selector, caretOffset } = requestedFocus;
  requestedFocus = undefined;
  const element = document.querySelector<HTMLElement>(selector);
  if (element instanceof HTMLTextAreaElement && caretOffset !== undefined)
    element.setSelectionRange(caretOffset, caretOffset);
  element?.focus();
}

/**
 * When the focused element is removed, moves the focus to the editor that last had it, or else to the first element
 * with the attribute `data-focus-fallback`.
 */
export function recoverLostFocus(): void {
  let lastFocused: Element | undefined;
  let lastEditor: HTMLElement | undefined;
  addEventListener("focusin", ({ target }) => {
    lastFocused = target as Element;
    if (target instanceof HTMLTextAreaElement) lastEditor = target;
  });
  new MutationObserver(() => {
    if (!lastFocused || lastFocused.isConnected || document.activeElement !== document.body) return;
    const dialogButton = document.querySelector<HTMLElement>("dialog[open] button");
    const fallback = lastEditor?.isConnected
      ? lastEditor
      : document.querySelector<HTMLElement>("[data-focus-fallback]");
    (dialogButton ?? fallback)?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** Ignores the second click of a double-click if another button has moved under the pointer since the first. */
export function ignoreRetargetedClicks(): void {
  let firstButton: Element | null = null;
  const handleClick = (event: MouseEvent): void => {
    const button = (event.target as Element).closest("button");
    if (event.detail === 1) firstButton = button;
    if (event.detail > 1 && button && button !== firstButton) event.stopPropagation();
  };
  addEventListener("click", handleClick, { capture: true });
}
