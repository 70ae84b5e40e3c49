import type { JupyterFrontEnd } from '@jupyterlab/application';
import type { ICommandPalette } from '@jupyterlab/apputils';
import type { INotebookTracker } from '@jupyterlab/notebook';

import type { SidePanel } from './panel';

const SLASH_COMMANDS = {
  fix: 'Fix the Last Error',
  check: 'Check This Notebook',
  'review-diff': 'Review Uncommitted Changes',
  undo: 'Undo the Last Turn',
  quit: 'Quit the Session',
};

export function addCommands(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  panel: SidePanel,
  palette: ICommandPalette | null,
): void {
  function add(name: string, label: string, execute: () => unknown) {
    const command = `ipyopair:${name}`;
    app.commands.addCommand(command, { label: `Pair: ${label}`, execute });
    palette?.addItem({ command, category: 'ipyopair' });
  }

  function withPanel(action: () => unknown): () => void {
    return () => {
      app.shell.activateById(panel.id);
      panel.whenReady(action);
    };
  }

  // The shortcut goes to an open question; or else to the box, and from there back again.
  add('ask', 'Ask', () => {
    const notebook = notebooks.currentWidget;
    const question = notebook?.node.querySelector<HTMLElement>('.ipyopair-prompt');
    if (question) {
      question.focus();
    } else if (document.activeElement === panel.box.input) {
      notebook?.activate();
    } else {
      withPanel(() => panel.box.input.focus())();
    }
  });
  add(
    'toggle-mode',
    'Switch Between Driver and Navigator',
    withPanel(() => panel.toggleMode()),
  );
  add(
    'stop',
    'Stop',
    withPanel(() => panel.stop()),
  );
  for (const [name, label] of Object.entries(SLASH_COMMANDS)) {
    add(
      name,
      label,
      withPanel(() => panel.submit(`/${name}`)),
    );
  }
}
