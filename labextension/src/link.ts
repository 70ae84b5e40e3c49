import { PageConfig } from '@jupyterlab/coreutils';
import type { NotebookPanel } from '@jupyterlab/notebook';
import { type Kernel, KernelMessage } from '@jupyterlab/services';
import { type JSONObject, PromiseDelegate } from '@lumino/coreutils';
import { Signal } from '@lumino/signaling';

import plugin from '../package.json';
import { serve } from './cells';
import {
  type FromKernel,
  NAME,
  type Notice,
  type Results,
  type State,
  WIDGET_VIEW,
} from './protocol';

/** The server drops the whole connection at a message of 10 MiB. */
const MESSAGE_BYTES = 9_000_000;

/**
 * One notebook's line to ipyopair in its kernel.
 *
 * It reads and writes comm messages itself, because JupyterLab gives comms to just one of the
 * notebooks that share a kernel. A kernel without ipyopair gets a `comm_info_request`, no more.
 */
export class Link {
  readonly changed = new Signal<this, void>(this);
  readonly noticed = new Signal<this, Notice>(this);
  loaded = false;
  /** Why the plugin cannot work with this kernel, if it cannot. */
  problem = '';
  /** Known once the panel has shown this notebook. */
  state: State | null = null;

  private watching = false;
  private runCount: number | null = null;
  private lastRequest = 0;
  private readonly pending = new Map<number, PromiseDelegate<unknown>>();

  /** `notebook` is the view that was active last, where the notebook has several. */
  constructor(public notebook: NotebookPanel) {
    const session = notebook.sessionContext;
    session.kernelChanged.connect((_, { oldValue }) => {
      this.send({ type: 'bye' }, oldValue);
      this.reset();
      this.knock();
    }, this);
    session.connectionStatusChanged.connect(this.knock, this);
    session.statusChanged.connect((_, status) => {
      if (['restarting', 'autorestarting', 'dead'].includes(status)) {
        this.reset();
      }
    }, this);
    session.iopubMessage.connect((_, message) => this.hear(message), this);
    notebook.context.pathChanged.connect(this.hello, this);

    const leave = () => this.send({ type: 'bye' });
    window.addEventListener('pagehide', leave);
    session.disposed.connect(() => {
      leave();
      window.removeEventListener('pagehide', leave);
      this.reset();
      Signal.clearData(this);
    });
    this.knock();
  }

  get kernel(): Kernel.IKernelConnection | null {
    return this.notebook.sessionContext.session?.kernel ?? null;
  }

  /** Tell the kernel whether the panel shows this notebook. */
  watch(watching: boolean): void {
    if (watching !== this.watching) {
      this.watching = watching;
      this.hello();
      if (watching && !this.loaded) {
        this.knock();
      }
    }
  }

  async ask<K extends keyof Results>(type: K, text = ''): Promise<Results[K]> {
    const reply = new PromiseDelegate<unknown>();
    if (!this.send({ type, text: limited(text), request: ++this.lastRequest })) {
      throw new Error('ipyopair is not loaded in this kernel.');
    }
    this.pending.set(this.lastRequest, reply);
    return (await reply.promise) as Results[K];
  }

  interrupt(): void {
    void this.kernel?.interrupt();
  }

  private reset(): void {
    [this.loaded, this.problem, this.state] = [false, '', null];
    this.pending.forEach(reply =>
      reply.reject(new Error('The kernel stopped before it answered.')),
    );
    this.pending.clear();
    this.changed.emit();
  }

  /** Ask whether ipyopair is loaded. If it is, it says so at once, even in the middle of a cell. */
  knock(): void {
    const kernel = this.kernel;
    if (kernel?.connectionStatus !== 'connected') {
      return;
    }
    // Where nobody takes the comm, the kernel concludes that there is no plugin.
    kernel.registerCommTarget(NAME, () => undefined);
    kernel.requestCommInfo({ target_name: NAME }).then(
      ({ content }) => {
        if (content.status === 'ok' && NAME in content.comms && !this.loaded) {
          this.loaded = true;
          this.hello();
        }
      },
      () => undefined, // it has restarted, and we knock again
    );
  }

  private hello(): void {
    this.send({
      type: 'hello',
      version: plugin.version,
      root: PageConfig.getOption('serverRoot'),
      path: this.notebook.context.localPath,
      watching: this.watching,
      widgets:
        this.kernel?.handleComms &&
        this.notebook.content.rendermime.mimeTypes.includes(WIDGET_VIEW),
    });
    this.changed.emit();
  }

  private send(data: object, kernel = this.kernel): boolean {
    if (!this.loaded || !kernel || kernel.isDisposed) {
      return false;
    }
    const message = KernelMessage.createMessage<KernelMessage.ICommMsgMsg<'shell'>>({
      msgType: 'comm_msg',
      channel: 'shell',
      session: kernel.clientId,
      content: { comm_id: NAME, data: data as JSONObject },
    });
    kernel.sendShellMessage(message).dispose();
    return true;
  }

  private hear(message: KernelMessage.IMessage): void {
    if (KernelMessage.isExecuteInputMsg(message)) {
      this.runCount = message.content.execution_count;
    } else if (KernelMessage.isCommMsgMsg(message) && message.content.comm_id === NAME) {
      const data = message.content.data as unknown as FromKernel;
      if (!data.to || data.to === this.kernel?.clientId) {
        this.handle(data);
      }
    }
  }

  private handle(data: FromKernel): void {
    switch (data.type) {
      case 'loaded':
        this.loaded = true;
        this.problem = data.version === plugin.version ? '' : mismatch(data.version);
        return this.hello();
      case 'unloaded':
        return this.reset();
      case 'failed':
        this.problem = data.message;
        return this.changed.emit();
      case 'state':
        this.state = data.state;
        return this.changed.emit();
      case 'reply': {
        const reply = this.pending.get(data.request);
        this.pending.delete(data.request);
        return data.error ? reply?.reject(new Error(data.error)) : reply?.resolve(data.result);
      }
      default:
        return 'request' in data ? this.reply(data) : this.noticed.emit(data);
    }
  }

  private reply(data: Parameters<typeof serve>[1] & { request: number }): void {
    const reply = { type: 'reply', request: data.request };
    try {
      this.send({ ...reply, result: limited(serve(this.notebook, data, this.runCount)) });
    } catch (error) {
      this.send({ ...reply, error: (error as Error).message });
    }
  }
}

function limited<T>(value: T): T {
  if (new TextEncoder().encode(JSON.stringify(value)).length > MESSAGE_BYTES) {
    throw new Error('That is more than 9 MB, too much to send from the browser to the kernel.');
  }
  return value;
}

function mismatch(version: string): string {
  return (
    `This plugin is version ${plugin.version} and the kernel's ipyopair is ${version}. ` +
    'Install the same version for both, restart the kernel and reload the page.'
  );
}
