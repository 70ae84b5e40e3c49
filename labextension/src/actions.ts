/** What the panel, the palette and the Fix button do to a notebook. */

import { NotebookActions, type NotebookPanel } from '@jupyterlab/notebook';

import { findCell, insertCell } from './cells';
import type { Link } from './link';

const LOAD = '%load_ext ipyopair';

/** Hand text to the pair, as a new cell or directly. The result is what the pair said, if any. */
export async function submit(link: Link, text: string): Promise<string> {
  const { cell, said, interrupt } = await link.ask('submit', text);
  if (interrupt) {
    link.interrupt();
  }
  if (cell) {
    runNewCell(link.notebook, cell, endOf(link.notebook));
  }
  return said ?? '';
}

/** Load the extension by a cell at the top, so that the notebook still runs top to bottom. */
export async function load(link: Link): Promise<void> {
  const panel = link.notebook;
  const sources = panel.context.model.sharedModel.cells.map(cell =>
    cell.cell_type === 'code' ? cell.getSource() : '',
  );
  const index = sources.findIndex(source => /^%(re)?load_ext +ipyopair\b/m.test(source));
  if (index < 0) {
    runNewCell(panel, LOAD, 0);
  } else if (sources[index].trim() === LOAD) {
    run(panel, index);
  } else {
    // The user's own cell does more than load, which they did not ask for.
    const reply = await link.kernel?.requestExecute({ code: LOAD, silent: true }).done;
    if (reply?.content.status === 'error') {
      throw new Error(`${reply.content.ename}: ${reply.content.evalue}`);
    }
    link.knock();
  }
}

export function runNewCell(panel: NotebookPanel, source: string, index: number): void {
  insertCell(panel, index, { kind: 'code', source });
  run(panel, index);
  scrollTo(panel, index);
}

export function reveal(panel: NotebookPanel, id: string): void {
  const index = findCell(panel.context.model, id);
  if (index < 0) {
    throw new Error('That cell is no longer in the notebook.');
  }
  panel.content.deselectAll();
  panel.content.activeCellIndex = index;
  scrollTo(panel, index, 'center');
}

export function scrollTo(panel: NotebookPanel, index: number, align: 'auto' | 'center' = 'auto') {
  // A later scroll takes over by rejecting this one.
  panel.content.scrollToItem(index, align).catch(() => undefined);
}

function run({ content, sessionContext }: NotebookPanel, index: number): void {
  void NotebookActions.runCells(content, [content.widgets[index]], sessionContext);
}

/** Below the last cell that holds anything. */
function endOf(panel: NotebookPanel): number {
  const cells = panel.context.model.sharedModel.cells;
  return cells.map(cell => cell.getSource().trim() !== '').lastIndexOf(true) + 1;
}
