import { LabIcon } from '@jupyterlab/ui-components';
import { Panel, Widget } from '@lumino/widgets';

import { load, submit } from './actions';
import { Box, type Host } from './box';
import { Controls } from './controls';
import { button, element } from './dom';
import type { Link } from './link';
import { type State, WIDGET_VIEW } from './protocol';

const WAITING = 'Waiting for the kernel…';

const icon = new LabIcon({
  name: 'ipyopair:pair',
  svgstr: `<svg xmlns="http://www.w3.org/2000/svg" width="16" viewBox="0 0 24 24">
    <g class="jp-icon3" fill="#616161">
      <path d="M4 3h10a2 2 0 0 1 2 2v7a2 2 0 0 1-2 2H6l-4 3V5a2 2 0 0 1 2-2z"/>
      <path d="M18 8h2a2 2 0 0 1 2 2v12l-4-3H9a2 2 0 0 1-2-2v-1h8a3 3 0 0 0 3-3z"/>
    </g></svg>`,
});

/** The side panel: the active notebook's sidebar, above the controls and the prompt box. */
export class SidePanel extends Panel implements Host {
  readonly box = new Box(this);
  private link: Link | null = null;
  private shownSidebar = '';
  private waiting: (() => unknown) | null = null;
  private readonly drafts = new WeakMap<Link, string>();
  private readonly name = element('h2', 'name');
  private readonly notice = element('div', 'notice');
  private readonly excuse = element('p', 'excuse');
  private readonly loader = button('Load ipyopair', 'Runs %load_ext ipyopair', () => this.load());
  private readonly controls = new Controls(
    command => void this.submit(command),
    () => this.stop(),
    () => void this.box.submit(),
  );
  private readonly empty = part('empty', this.excuse, this.loader);
  private readonly body = new Panel();
  private readonly foot = part('foot', this.controls.top, this.box.node, this.controls.bottom);

  constructor() {
    super();
    this.id = 'ipyopair-panel';
    this.title.icon = icon;
    this.title.caption = 'ipyopair';
    this.body.addClass('ipyopair-body');
    this.loader.classList.add('ipyopair-primary');
    this.notice.setAttribute('role', 'status');
    const head = part('head', this.name);
    const parts = [head, this.empty, this.body, new Widget({ node: this.notice }), this.foot];
    parts.forEach(widget => this.addWidget(widget));
    this.draw();
  }

  get state(): State | null {
    return this.link?.state ?? null;
  }

  follow(link: Link | null): void {
    if (link === this.link) {
      return;
    }
    if (this.link) {
      this.drafts.set(this.link, this.box.text);
      this.link.changed.disconnect(this.draw, this);
      this.link.watch(false);
    }
    this.link = link;
    this.waiting = null;
    this.box.text = (link && this.drafts.get(link)) ?? '';
    this.say('');
    this.showSidebar('');
    link?.changed.connect(this.draw, this);
    link?.watch(this.isVisible);
    this.draw();
  }

  /** Act once the kernel has sent its state. If ipyopair is not loaded, offer that instead. */
  whenReady(action: () => unknown): void {
    this.waiting = this.link?.loaded ? action : null;
    this.draw();
    this.loader.focus();
  }

  async submit(text: string): Promise<boolean> {
    const link = this.link;
    const slow = setTimeout(() => this.say(WAITING), 1500);
    const taken = await this.attempt(async () => link && this.say(await submit(link, text)));
    clearTimeout(slow);
    this.draw();
    return taken;
  }

  async complete(text: string): Promise<string[]> {
    return (await this.link?.ask('complete', text).catch(() => null)) ?? [];
  }

  toggleMode(): void {
    void this.submit(this.state?.mode === 'driver' ? '/navigator' : '/driver');
  }

  stop(): void {
    if (this.state?.busy) {
      this.link?.interrupt();
    }
  }

  private load(): void {
    this.waiting = () => this.box.input.focus();
    void this.attempt(() => this.link && load(this.link));
  }

  /** Do something, and show why if it fails. */
  async attempt(action: () => unknown): Promise<boolean> {
    this.say('');
    try {
      await action();
      return true;
    } catch (error) {
      this.say((error as Error).message, true);
      return false;
    }
  }

  protected onAfterShow(): void {
    this.link?.watch(true);
    this.draw();
  }

  protected onAfterHide(): void {
    this.waiting = null;
    this.link?.watch(false);
  }

  private say(text: string, isError = false): void {
    this.notice.textContent = text;
    this.notice.classList.toggle('ipyopair-error', isError);
  }

  private draw(): void {
    const { link, state } = this;
    this.name.textContent = link?.notebook.context.localPath.split('/').pop() ?? 'ipyopair';
    this.excuse.textContent = excuseFor(link);
    this.loader.hidden = !link || link.loaded || !runsPython(link);
    this.empty.setHidden(state !== null);
    this.foot.setHidden(state === null);
    this.showSidebar((this.isVisible && state?.sidebar) || '');
    if (state) {
      this.controls.show(state);
      const action = this.waiting;
      this.waiting = null;
      action?.();
    }
  }

  private showSidebar(id: string): void {
    if (id === this.shownSidebar) {
      return;
    }
    this.shownSidebar = id;
    this.body.widgets[0]?.dispose();
    const rendermime = this.link?.notebook.content.rendermime;
    if (id && rendermime?.mimeTypes.includes(WIDGET_VIEW)) {
      const view = rendermime.createRenderer(WIDGET_VIEW);
      const data = { [WIDGET_VIEW]: { model_id: id, version_major: 2, version_minor: 0 } };
      this.body.addWidget(view);
      void view.renderModel(rendermime.createModel({ data, trusted: true }));
    } else if (id) {
      this.body.addWidget(part('empty', 'The sidebar needs ipywidgets beside JupyterLab.'));
    }
  }
}

function part(name: string, ...children: (Node | string)[]): Widget {
  return new Widget({ node: element('div', name, ...children) });
}

function runsPython(link: Link): boolean {
  const language = link.notebook.context.model.defaultKernelLanguage;
  return link.kernel !== null && ['', 'python'].includes(language);
}

/** Why there is no sidebar to show. */
function excuseFor(link: Link | null): string {
  if (!link) {
    return 'Open a notebook to work with the pair.';
  }
  if (link.loaded) {
    return link.problem || WAITING;
  }
  return runsPython(link)
    ? 'The pair is not loaded in this kernel yet.'
    : 'The pair needs a running Python kernel.';
}
