/** The kernel's reads and edits of the open notebook, by cell id. */

import { type ICellModel, isCodeCellModel } from '@jupyterlab/cells';
import type { ICell, IOutput } from '@jupyterlab/nbformat';
import type { INotebookModel, NotebookPanel } from '@jupyterlab/notebook';

import { type Budget, ONE_CELL, shareOfNotebook, trimmedOutputs } from './outputs';
import type { CellRequest } from './protocol';

/** Whole cells as they were before the pair changed them, for its /undo. */
const copies = new WeakMap<INotebookModel, Map<string, { cell: ICell; trusted: boolean }>>();

/** Carry out a request and return its result. A refusal is thrown, in words for the user. */
export function serve(panel: NotebookPanel, request: CellRequest, count: number | null): unknown {
  const model = panel.context.model;
  switch (request.type) {
    case 'unsaved':
      return model.dirty;
    case 'cells': {
      const budget = request.outputs ? shareOfNotebook(model) : null;
      return Array.from(model.cells, cell => described(cell, budget));
    }
    case 'cell':
      return described(model.cells.get(indexOf(model, request.id)), ONE_CELL);
    case 'insert':
      return insertCell(panel, placeAfter(model, request.after), request.cell);
    case 'edit':
      return editCell(panel, request.id, request.source, request.expected);
    case 'delete':
      return deleteCell(panel, request.id, request.expected);
    case 'keep':
      return keep(model, request.id, request.copy);
    case 'put-back':
      return putBack(panel, request.copy, request.after);
    case 'show-outputs':
      return showOutputs(model.cells.get(indexOf(model, request.id)), request.outputs, count);
  }
}

/** The index of a cell, or -1. */
export function findCell(model: INotebookModel, id: string): number {
  return model.sharedModel.cells.findIndex(cell => cell.getId() === id);
}

export function insertCell(
  panel: NotebookPanel,
  index: number,
  cell: { id?: string; kind: string; source: string },
): string {
  const model = writable(panel);
  const id = cell.id && findCell(model, cell.id) < 0 ? cell.id : undefined;
  const metadata = cell.kind === 'code' ? { trusted: true } : {};
  const fields = { id, cell_type: cell.kind, source: cell.source, metadata };
  return asOneUndoStep(model.sharedModel, () =>
    model.sharedModel.insertCell(index, fields),
  ).getId();
}

function editCell(panel: NotebookPanel, id: string, source: string, expected: string): void {
  const model = writable(panel);
  const cell = model.cells.get(indexIfUnchanged(model, id, expected, 'editable')).sharedModel;
  asOneUndoStep(cell, () => cell.setSource(source));
}

function deleteCell(panel: NotebookPanel, id: string, expected: string): void {
  const model = writable(panel);
  const index = indexIfUnchanged(model, id, expected, 'deletable');
  asOneUndoStep(model.sharedModel, () => model.sharedModel.deleteCell(index));
  model.deletedCells.push(id);
}

function keep(model: INotebookModel, id: string, name: string): void {
  const cell = model.cells.get(indexOf(model, id));
  const copy = { cell: structuredClone({ ...cell.toJSON(), id }) as ICell, trusted: cell.trusted };
  copies.set(model, (copies.get(model) ?? new Map()).set(name, copy));
}

function putBack(panel: NotebookPanel, name: string, after: string | string[]): boolean {
  const model = writable(panel);
  const copy = copies.get(model)?.get(name);
  if (!copy) {
    return false;
  }
  const { cell, trusted } = copy;
  const index = findCell(model, cell.id as string);
  if (index < 0) {
    const place = placeAfter(model, after);
    asOneUndoStep(model.sharedModel, () => model.sharedModel.insertCell(place, cell));
  } else if (cell.cell_type === 'code') {
    const count = cell.execution_count as number | null;
    showOutputs(model.cells.get(index), cell.outputs as IOutput[], count, trusted);
  }
  return true;
}

/** Outputs are trusted as after any run, unless they come from a file that was not. */
function showOutputs(cell: ICellModel, outputs: IOutput[], count: number | null, trusted = true) {
  if (isCodeCellModel(cell)) {
    cell.outputs.clear();
    cell.trusted = trusted;
    outputs.forEach(output => cell.outputs.add(output));
    cell.executionCount = count;
  }
}

function described(cell: ICellModel, budget: Budget | null): object {
  const code = isCodeCellModel(cell) ? cell : null;
  return {
    id: cell.id,
    kind: cell.type,
    source: cell.sharedModel.getSource(),
    count: code?.executionCount ?? null,
    outputs: code && budget ? trimmedOutputs(code.outputs, budget) : [],
  };
}

function indexOf(model: INotebookModel, id: string): number {
  const index = findCell(model, id);
  if (index < 0) {
    throw new Error(`There is no cell ${id}; it may have been deleted.\nRead the notebook again.`);
  }
  return index;
}

function indexIfUnchanged(model: INotebookModel, id: string, expected: string, right: string) {
  const index = indexOf(model, id);
  const cell = model.cells.get(index);
  if (cell.getMetadata(right) === false) {
    throw new Error(`Cell ${index + 1} is marked as not ${right}, so it was left alone.`);
  }
  if (cell.sharedModel.getSource() !== expected) {
    throw new Error(
      `Cell ${index + 1} has changed meanwhile, so it was left alone.\nRead it again.`,
    );
  }
  return index;
}

function placeAfter(model: INotebookModel, after: string | string[]): number {
  if (typeof after === 'string') {
    return after ? indexOf(model, after) + 1 : 0;
  }
  return Math.max(...after.map(id => findCell(model, id))) + 1 || model.cells.length;
}

function writable({ context }: NotebookPanel): INotebookModel {
  if (context.contentsModel?.writable === false || context.model.readOnly) {
    throw new Error(
      'The notebook is read-only, so nothing was changed.\nSave a copy and use that.',
    );
  }
  return context.model;
}

/** Yjs would merge a change with those of the half second before and after it. */
function asOneUndoStep<T>(shared: object, change: () => T): T {
  const { undoManager } = shared as { undoManager?: { stopCapturing(): void } };
  undoManager?.stopCapturing();
  const result = change();
  undoManager?.stopCapturing();
  return result;
}
