/** Marks `%%agent` cells, which the style sheet then wraps and shows without Python's colours. */

import type { Cell } from '@jupyterlab/cells';
import type { NotebookPanel } from '@jupyterlab/notebook';

const MESSAGE = /^\s*%%agent\b(?!.*--define)/;

export function markMessages({ content, context }: NotebookPanel): void {
  const markAll = () => content.widgets.forEach(mark);
  context.model.cells.changed.connect(markAll, content);
  context.model.contentChanged.connect(
    () => content.activeCell && mark(content.activeCell),
    content,
  );
  markAll();
}

function mark(cell: Cell): void {
  if (!cell.isDisposed) {
    cell.toggleClass('ipyopair-message', MESSAGE.test(cell.model.sharedModel.getSource()));
  }
}
