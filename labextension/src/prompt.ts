/** Brings the kernel's approval buttons into view, and makes them safe to use by keyboard. */

import { Notification } from '@jupyterlab/apputils';
import { CodeCell } from '@jupyterlab/cells';

import { scrollTo } from './actions';
import { findCell } from './cells';
import { consume, element } from './dom';
import type { Link } from './link';

const POLL_MS = 50;

/** The question that a notebook's running cell is asking, from its opening to `close`. */
export class Prompt {
  private readonly cell: CodeCell | null = null;
  private readonly timer: number;
  private focusedBefore: HTMLElement | null = null;
  private node: HTMLElement | null = null;
  private toast = '';

  constructor(
    private readonly link: Link,
    cellId: string,
    bringToFront: () => void,
  ) {
    const { notebook } = link;
    const index = findCell(notebook.context.model, cellId);
    const cell = notebook.content.widgets[index];
    if (cell instanceof CodeCell) {
      this.cell = cell;
      cell.outputHidden = false;
      scrollTo(notebook, index);
    }
    if (!notebook.isVisible) {
      this.toast = Notification.info(`The pair has a question in ${notebook.title.label}.`, {
        autoClose: false,
        actions: [{ label: 'Show', callback: bringToFront }],
      });
    }
    this.timer = window.setInterval(() => this.adopt(), POLL_MS);
  }

  /** The kernel has emptied the output that held the buttons, but cannot remove it. */
  close(): void {
    window.clearInterval(this.timer);
    this.dismissToast();
    if (this.cell && !this.cell.isDisposed) {
      const { outputs, sharedModel } = this.cell.model;
      const last = outputs.length ? outputs.get(outputs.length - 1) : null;
      if (last?.type === 'display_data' && !Object.keys(last.data).length) {
        // Not `outputs.remove`, which leaves the output in what is saved.
        sharedModel.updateOutputs(outputs.length - 1, outputs.length, []);
      }
    }
    if (this.node && document.activeElement === document.body) {
      const before = this.focusedBefore;
      const isThere = before?.isConnected && before !== document.body;
      (isThere ? before : this.cell?.node)?.focus({ preventScroll: true });
    }
  }

  private adopt(): void {
    const node = this.cell?.node.querySelector<HTMLElement>('.ipyopair-prompt');
    if (!node?.querySelector('input') || !this.link.notebook.isVisible) {
      return;
    }
    window.clearInterval(this.timer);
    this.dismissToast();
    this.node = node;
    // The row itself takes the focus, so that keys meant for the notebook press no button.
    node.tabIndex = -1;
    for (const part of [node, ...node.querySelectorAll('button')]) {
      part.dataset.lmSuppressShortcuts = 'true';
    }
    node.setAttribute('role', 'group');
    node.setAttribute('aria-label', 'Your answer to the pair');
    node.addEventListener('keydown', event => this.onKey(event), true);
    // The second half of a double click may land on the next question's button.
    node.addEventListener('click', event => event.detail > 1 && consume(event), true);
    const box = node.firstElementChild?.querySelector('input');
    const keys = box ? 'Enter answers' : 'Tab chooses, Enter confirms';
    node.append(element('span', 'keys', `${keys}, Esc cancels the turn`));
    node.scrollIntoView({ block: 'nearest' });
    this.focusedBefore = document.activeElement as HTMLElement | null;
    if (!isTyping()) {
      (box ?? node).focus({ preventScroll: true });
    }
  }

  private onKey(event: KeyboardEvent): void {
    const { key, shiftKey, ctrlKey, altKey, metaKey, repeat } = event;
    if (key === 'Escape' && !event.isComposing) {
      consume(event);
      this.link.interrupt();
    } else if (key === 'Enter' && (shiftKey || ctrlKey || altKey || metaKey || repeat)) {
      consume(event);
    } else if (event.target === this.node && /^\S$/u.test(key) && !ctrlKey && !metaKey) {
      // Typing begins a reason. So a Tab and Enter meant for a cell's editor approve nothing.
      this.node?.querySelector('input')?.focus();
    }
  }

  private dismissToast(): void {
    if (this.toast) {
      Notification.dismiss(this.toast);
    }
  }
}

/** Whether the focus is in a text field, other than the empty one that sending a message leaves. */
function isTyping(): boolean {
  const focused = document.activeElement as HTMLInputElement | null;
  if (focused?.matches('.ipyopair-input, .jp-Cell .cm-content')) {
    return (focused.value ?? focused.textContent) !== '';
  }
  return Boolean(focused?.isContentEditable || focused?.matches('input, textarea'));
}
