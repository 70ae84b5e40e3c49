import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from '@jupyterlab/application';
import { ICommandPalette } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { reveal } from './actions';
import { addCommands } from './commands';
import { offerFixes } from './fix';
import { Link } from './link';
import { SidePanel } from './panel';
import { Prompt } from './prompt';

function connect(app: JupyterFrontEnd, panel: SidePanel, notebook: NotebookPanel): Link {
  const link = new Link(notebook);
  let prompt: Prompt | null = null;
  const closePrompt = () => {
    prompt?.close();
    prompt = null;
  };
  link.changed.connect(() => link.loaded || closePrompt());
  link.noticed.connect((_, notice) => {
    switch (notice.type) {
      case 'open-panel':
        return app.shell.activateById(panel.id);
      case 'reveal':
        return void panel.attempt(() => reveal(notebook, notice.id));
      case 'prompt-opened':
        closePrompt();
        prompt = new Prompt(link, notice.id, () => app.shell.activateById(notebook.id));
        return;
      case 'prompt-closed':
        return closePrompt();
    }
  });
  offerFixes(link);
  return link;
}

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
): void {
  // Notebook 7 loads plugins into its file list, editor and terminal pages too.
  if (!['', 'notebooks'].includes(PageConfig.getOption('notebookPage'))) {
    return;
  }
  const panel = new SidePanel();
  app.shell.add(panel, 'right', { rank: 50 });
  restorer?.add(panel, panel.id);
  addCommands(app, notebooks, panel, palette);

  const links = new WeakMap<NotebookPanel, Link>();
  const linkOf = (notebook: NotebookPanel) =>
    links.get(notebook) ?? links.set(notebook, connect(app, panel, notebook)).get(notebook)!;
  const follow = () => panel.follow(notebooks.currentWidget && linkOf(notebooks.currentWidget));
  notebooks.forEach(linkOf);
  notebooks.widgetAdded.connect((_, notebook) => linkOf(notebook));
  notebooks.currentChanged.connect(follow);
  follow();
}

const plugin: JupyterFrontEndPlugin<void> = {
  id: 'ipyopair:plugin',
  description: 'The side panel of ipyopair, and its access to the open notebook.',
  autoStart: true,
  requires: [INotebookTracker],
  optional: [ICommandPalette, ILayoutRestorer],
  activate,
};

export default plugin;
