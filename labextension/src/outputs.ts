/** Outputs, cut down in the browser so that a large notebook is never sent whole. */

import { type ICodeCellModel, isCodeCellModel } from '@jupyterlab/cells';
import { type IMimeBundle, type IOutput, isError, isStream } from '@jupyterlab/nbformat';
import type { INotebookModel } from '@jupyterlab/notebook';

/** The characters that one cell may take up. */
export interface Budget {
  text: number;
  images: number;
}

export const ONE_CELL: Budget = { text: 200_000, images: 6_000_000 };
const WHOLE_NOTEBOOK = 2_000_000;
/** Of a cell with more outputs than twice this, the first and the last ones are kept. */
const OUTPUTS_AT_EACH_END = 25;

export function shareOfNotebook(model: INotebookModel): Budget {
  const filled = Array.from(model.cells).filter(c => isCodeCellModel(c) && c.outputs.length);
  return { text: Math.min(20_000, WHOLE_NOTEBOOK / filled.length), images: 0 };
}

export function trimmedOutputs(outputs: ICodeCellModel['outputs'], budget: Budget): IOutput[] {
  const indices = [...Array(outputs.length).keys()];
  const skipped = indices.splice(OUTPUTS_AT_EACH_END, outputs.length - 2 * OUTPUTS_AT_EACH_END);
  const room = { text: budget.text / indices.length, images: budget.images };
  const kept = indices.map(index => trimmed(outputs.get(index).toJSON(), room));
  if (skipped.length) {
    const data = { 'text/plain': `[… ${skipped.length} outputs left out …]` };
    kept.splice(OUTPUTS_AT_EACH_END, 0, { output_type: 'display_data', data, metadata: {} });
  }
  return kept;
}

/** An image that is kept is taken off `room`. Any other rich form keeps just its name. */
function trimmed(output: IOutput, room: Budget): IOutput {
  if (isStream(output)) {
    return { ...output, text: ends(output.text, room.text) };
  }
  if (isError(output)) {
    const traceback = output.traceback.join('\n');
    const frames = traceback.length > room.text ? [ends(traceback, room.text)] : output.traceback;
    return { ...output, evalue: ends(output.evalue, room.text), traceback: frames };
  }
  const data: IMimeBundle = {};
  for (const [mime, value] of Object.entries((output.data ?? {}) as IMimeBundle)) {
    const text = joined(value);
    if (/^image\/(png|jpeg)$/.test(mime) && text.length <= room.images) {
      room.images -= text.length;
      data[mime] = text;
    } else {
      data[mime] = mime.startsWith('text/') ? ends(text, room.text) : '';
    }
  }
  return { ...output, data, metadata: {} } as IOutput;
}

function joined(value: unknown): string {
  return Array.isArray(value) ? value.join('') : typeof value === 'string' ? value : '';
}

/** The head and the tail, cut between words, so that no half of a secret escapes redaction. */
function ends(value: string | string[], limit: number): string {
  const text = joined(value);
  if (text.length <= limit) {
    return text;
  }
  const half = Math.ceil(limit / 2);
  const head = text.slice(0, half).split(/(\s)/).slice(0, -1).join('');
  const tail = text.slice(-half).replace(/^\S*/, '');
  return `${head}\n[… ${text.length - head.length - tail.length} characters left out …]\n${tail}`;
}
