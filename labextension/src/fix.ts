/** A Fix button under the cell that failed last. It is no output, so it is never saved. */

import { Notification } from '@jupyterlab/apputils';
import { type Cell, CodeCell } from '@jupyterlab/cells';
import { NotebookActions } from '@jupyterlab/notebook';
import { type PanelLayout, Widget } from '@lumino/widgets';

import { runNewCell } from './actions';
import { findCell } from './cells';
import { button, element } from './dom';
import type { Link } from './link';

/** Cells for the pair, whose failures say what to do themselves. */
const OURS = /^\s*(%%agent|%opair|\/)/;

export function offerFixes(link: Link): void {
  let offer: Widget | null = null;
  const withdraw = () => offer?.dispose();

  function offerFor(cell: Cell): void {
    const fix = button('Fix', 'Add and run a /fix cell below', () => {
      withdraw();
      try {
        const { notebook } = link;
        runNewCell(notebook, '/fix', findCell(notebook.context.model, cell.model.id) + 1);
      } catch (error) {
        Notification.error((error as Error).message, { autoClose: 8000 });
      }
    });
    const about = element('span', 'summary', 'Have the pair explain this error and repair it');
    withdraw();
    offer = new Widget({ node: element('div', 'fix', fix, about) });
    (cell.layout as PanelLayout).addWidget(offer);
    if (cell instanceof CodeCell) {
      const made = offer;
      cell.model.outputs.changed.connect(outputs => outputs.length || made.dispose(), made);
    }
  }

  NotebookActions.executed.connect((_, { notebook, cell, error }) => {
    const failed = error && !['KeyboardInterrupt', undefined].includes(error.errorName);
    if (notebook === link.notebook.content && failed && link.loaded && !cell.isDisposed) {
      if (!OURS.test(cell.model.sharedModel.getSource())) {
        offerFor(cell);
      }
    }
  }, link);
  link.changed.connect(() => link.loaded || withdraw());
}
