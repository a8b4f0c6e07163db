import type { ComponentChildren, VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";

interface DialogProps {
  heading: string;
  className: string;
  onClose(): void;
  children: ComponentChildren;
}

/** A modal dialog that is open while it is mounted. Its heading and Close button stay in view. */
export function Dialog({ heading, className, onClose, children }: DialogProps): VNode {
  const dialogRef = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => dialogRef.current?.showModal(), []);
  return (
    <dialog ref={dialogRef} class={`dialog card ${className}`} aria-label={heading} onClose={onClose}>
      <header>
        <h2>{heading}</h2>
        <button type="button" onClick={() => dialogRef.current?.close()}>
          Close
        </button>
      </header>
      {children}
    </dialog>
  );
}
