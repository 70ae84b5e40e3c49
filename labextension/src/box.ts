import { consume, element } from './dom';
import { Menu } from './menu';
import type { MenuItem, State } from './protocol';

/** What the box needs from the panel around it. */
export interface Host {
  readonly state: State | null;
  /** Resolves to whether the text was taken. */
  submit(text: string): Promise<boolean>;
  complete(text: string): Promise<string[]>;
  toggleMode(): void;
  stop(): void;
}

/** The prompt box, with its keys and its autocomplete menu. */
export class Box {
  readonly input = element('textarea', 'input');
  readonly node: HTMLElement;
  private readonly menu = new Menu(this.input, item => this.accept(item, ' '));
  /** Counts changes of the menu, so that late completions are dropped. */
  private version = 0;

  constructor(private readonly host: Host) {
    this.node = element('div', 'box', this.menu.node, this.input);
    this.input.rows = 3;
    this.input.placeholder = 'Ask the pair, or type / for commands';
    this.input.setAttribute('aria-label', 'Message to the pair');
    this.input.oninput = () => void this.suggest();
    this.input.onblur = () => this.dismiss();
    this.input.onkeydown = event => {
      const action = event.isComposing ? undefined : this.actionFor(keyName(event));
      if (action) {
        consume(event);
        // A key that is held down would go on from clearing to quitting, or to submitting.
        if (!event.repeat || event.key.startsWith('Arrow')) {
          action();
        }
      }
    };
  }

  get text(): string {
    return this.input.value;
  }

  set text(text: string) {
    this.input.value = text;
    this.dismiss();
  }

  /** What a key does just now. Without an action it is the browser's, as Shift+Enter always is. */
  private actionFor(key: string): (() => void) | undefined {
    const { menu, host } = this;
    const highlighted = menu.highlighted;
    switch (key) {
      case 'ArrowDown':
      case 'ArrowUp':
        return menu.isOpen ? () => menu.move(key === 'ArrowDown' ? 1 : -1) : undefined;
      case 'Tab':
        if (menu.isOpen) {
          return () => this.accept(highlighted ?? menu.items[0], ' ');
        }
        return this.text.startsWith('/') ? () => void this.suggest(true) : undefined;
      case 'Enter':
        return highlighted ? () => this.accept(highlighted, '') : () => void this.submit();
      case 'Escape':
        if (menu.isOpen) {
          return () => this.dismiss();
        }
        return host.state?.busy ? () => host.stop() : () => (this.text = '');
      case 'Shift+Tab':
        return () => host.toggleMode();
      case 'Ctrl+c':
        if (this.input.selectionStart !== this.input.selectionEnd || String(getSelection())) {
          return undefined;
        }
        return this.text ? () => (this.text = '') : () => void host.submit('/quit');
      case 'Ctrl+d':
        return () => void host.submit('/quit');
    }
  }

  async submit(): Promise<void> {
    const text = this.text;
    if (text.trim()) {
      this.text = '';
      if (!(await this.host.submit(text))) {
        this.text = text + this.text;
      }
    }
  }

  private accept(item: MenuItem, space: string): void {
    const isFolder = item.text.endsWith('/');
    const kept = this.text.slice(0, this.text.length - lastWord(this.text).length);
    this.text = kept + item.text + (isFolder ? '' : space);
    if (space) {
      void this.suggest();
    }
  }

  private dismiss(): void {
    this.version++;
    this.menu.close();
  }

  /** Offer what can follow. Before an argument is begun, that takes Tab, except for `/resume`. */
  private async suggest(asked = false): Promise<void> {
    const [text, word, version] = [this.text, lastWord(this.text), ++this.version];
    const isCommand = text.startsWith('/');
    const isSlug = /^\/resume +\S*$/.test(text);
    const wanted = word.startsWith('@') || (isCommand && (word !== '' || isSlug || asked));
    if (!wanted || this.input.selectionStart < text.length) {
      return this.menu.close();
    }
    // Other arguments are not highlighted, so that Enter sends what was typed.
    const show = (items: MenuItem[]) => {
      const isExact = !asked && items.some(item => item.text === word);
      const fitting = items.filter(item => item.text.startsWith(word));
      this.menu.show(isExact ? [] : fitting, text === word || isSlug || asked);
    };
    if (isCommand && text === word) {
      return show(this.host.state?.commands ?? []);
    }
    show(word ? this.menu.items : []);
    const words = await this.host.complete(text);
    if (version === this.version) {
      show(words.map(text => ({ text })));
    }
  }
}

function lastWord(text: string): string {
  return text.split(/\s/).pop() ?? '';
}

function keyName({ key, ctrlKey, altKey, metaKey, shiftKey }: KeyboardEvent): string {
  const held = [ctrlKey && 'Ctrl', altKey && 'Alt', metaKey && 'Meta', shiftKey && 'Shift'];
  return [...held.filter(Boolean), key.length === 1 ? key.toLowerCase() : key].join('+');
}
