import { button, element } from './dom';
import type { State } from './protocol';

const MODES = {
  driver: 'The pair may edit and run, with your approval (Shift+Tab)',
  navigator: 'The pair only reads, and comments as you work (Shift+Tab)',
};

/** The mode switch, the model picker, Stop and Quit. All but Stop stand for a command. */
export class Controls {
  readonly top: HTMLElement;
  readonly bottom: HTMLElement;
  private readonly modes: HTMLButtonElement[];
  private readonly picker = element('select', 'picker');
  private readonly stop: HTMLButtonElement;
  private listed = '';

  constructor(run: (command: string) => void, stop: () => void, send: () => void) {
    this.modes = Object.entries(MODES).map(([mode, title]) => {
      const node = button(mode[0].toUpperCase() + mode.slice(1), title, () => run(`/${mode}`));
      node.value = mode;
      return node;
    });
    this.picker.title = 'The model for this mode';
    this.picker.setAttribute('aria-label', 'Model');
    this.picker.onchange = () => run(`/model ${this.picker.value && `"${this.picker.value}"`}`);
    this.stop = button('Stop', 'Interrupt the pair (Esc)', stop);
    this.stop.classList.add('ipyopair-stop');
    const quit = button('Quit', 'End the session; the kernel lives on (Ctrl+D)', () =>
      run('/quit'),
    );
    const sender = button('Send', 'Add this as a cell and run it (Enter)', send);
    sender.classList.add('ipyopair-primary');
    this.top = element('div', 'row', element('div', 'switch', ...this.modes), this.stop, quit);
    this.bottom = element('div', 'row', this.picker, sender);
  }

  show(state: State): void {
    for (const node of this.modes) {
      node.setAttribute('aria-pressed', String(node.value === state.mode));
      node.disabled = state.busy;
    }
    const names = [...new Set([...state.models, state.model])].filter(Boolean);
    if (names.join() !== this.listed || !this.picker.length) {
      this.listed = names.join();
      const options = names.map(name => new Option(name, name));
      this.picker.replaceChildren(...options, new Option('Configured model', ''));
    }
    this.picker.value = state.model;
    this.picker.disabled = state.busy;
    this.stop.disabled = !state.busy;
  }
}
