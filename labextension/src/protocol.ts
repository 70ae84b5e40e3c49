/** What the kernel and the page say to each other. `ipyopair/ui/lab_link.py` is the other end. */

import type { IOutput } from '@jupyterlab/nbformat';

/** Of the comm and of its target. */
export const NAME = 'ipyopair';

export const WIDGET_VIEW = 'application/vnd.jupyter.widget-view+json';

export interface MenuItem {
  text: string;
  hint?: string;
  summary?: string;
}

export interface State {
  /** The id of the sidebar's widget model. */
  sidebar: string;
  mode: 'driver' | 'navigator';
  model: string;
  models: string[];
  busy: boolean;
  commands: MenuItem[];
}

/** The kernel's questions about the notebook. Each gets a reply. */
export type CellRequest =
  | { type: 'unsaved' }
  | { type: 'cells'; outputs: boolean }
  | { type: 'cell'; id: string }
  // `after` is a cell's id, "" for the top, or cells to go below if any of them is still there.
  | { type: 'insert'; cell: { id: string; kind: string; source: string }; after: string | string[] }
  | { type: 'edit'; id: string; source: string; expected: string }
  | { type: 'delete'; id: string; expected: string }
  | { type: 'keep'; id: string; copy: string }
  | { type: 'put-back'; copy: string; after: string | string[] }
  | { type: 'show-outputs'; id: string; outputs: IOutput[] };

export type Notice =
  | { type: 'open-panel' }
  | { type: 'warn'; text: string }
  | { type: 'reveal' | 'prompt-opened' | 'prompt-closed'; id: string };

/** `to` is a page's session, or "" for all pages. */
export type FromKernel = { to: string } & (
  | { type: 'loaded'; version: string }
  | { type: 'unloaded' }
  | { type: 'failed'; message: string }
  | { type: 'state'; state: State }
  | { type: 'reply'; request: number; result?: unknown; error?: string }
  | (CellRequest & { request: number })
  | Notice
);

/** The page's questions, each about a text, and their results. */
export interface Results {
  submit: { cell?: string; said?: string; interrupt?: boolean };
  complete: string[];
}
