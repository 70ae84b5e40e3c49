import {
  ILayoutRestorer,
  type JupyterFrontEnd,
  type JupyterFrontEndPlugin,
} from '@jupyterlab/application';
import { ICommandPalette, Notification } from '@jupyterlab/apputils';
import { PageConfig } from '@jupyterlab/coreutils';
import { INotebookTracker, type NotebookPanel } from '@jupyterlab/notebook';

import { reveal } from './actions';
import { addCommands } from './commands';
import { offerFixes } from './fix';
import { Link } from './link';
import { markMessages } from './messages';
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
      case 'warn':
        return void Notification.warning(notice.text, { autoClose: 15_000 });
      case 'reveal':
        return void panel.attempt(() => reveal(link.notebook, notice.id));
      case 'prompt-opened':
        closePrompt();
        prompt = new Prompt(link, notice.id, () => app.shell.activateById(link.notebook.id));
        return;
      case 'prompt-closed':
        return closePrompt();
    }
  });
  offerFixes(link);
  return link;
}

/** Notebook 7 does not restore its side panels. */
function reopenAfterReload(app: JupyterFrontEnd, panel: SidePanel): void {
  if (sessionStorage.getItem(panel.id)) {
    void app.restored.then(() => app.shell.activateById(panel.id));
  }
  window.addEventListener('pagehide', () =>
    sessionStorage.setItem(panel.id, panel.isVisible ? 'open' : ''),
  );
}

function activate(
  app: JupyterFrontEnd,
  notebooks: INotebookTracker,
  palette: ICommandPalette | null,
  restorer: ILayoutRestorer | null,
): void {
  // Notebook 7 loads plugins into its file list, editor and terminal pages too.
  const notebook7Page = PageConfig.getOption('notebookPage');
  if (notebook7Page && notebook7Page !== 'notebooks') {
    return;
  }
  const panel = new SidePanel();
  app.shell.add(panel, 'right', { rank: 50 });
  if (notebook7Page) {
    reopenAfterReload(app, panel);
  } else {
    restorer?.add(panel, panel.id);
  }
  addCommands(app, notebooks, panel, palette);

  // All views of a notebook share its context and its connection, and so one link.
  const links = new WeakMap<object, Link>();
  function linkOf(notebook: NotebookPanel): Link {
    const link = links.get(notebook.context) ?? connect(app, panel, notebook);
    links.set(notebook.context, link);
    link.notebook = notebook;
    return link;
  }
  function add(notebook: NotebookPanel): void {
    linkOf(notebook);
    markMessages(notebook);
    notebook.disposed.connect(() => {
      const other = notebooks.find(view => view.context === notebook.context && !view.isDisposed);
      if (other) {
        linkOf(other);
      }
    });
  }
  const follow = () => panel.follow(notebooks.currentWidget && linkOf(notebooks.currentWidget));
  notebooks.forEach(add);
  notebooks.widgetAdded.connect((_, notebook) => add(notebook));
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
