import { element } from './dom';
import type { MenuItem } from './protocol';

/** The list of completions above the prompt box. */
export class Menu {
  readonly node = element('ul', 'menu');
  items: MenuItem[] = [];
  private index = -1;

  constructor(
    private readonly input: HTMLElement,
    private readonly onPick: (item: MenuItem) => void,
  ) {
    this.node.id = 'ipyopair-menu';
    this.node.setAttribute('role', 'listbox');
    this.node.onmousedown = event => event.preventDefault(); // the box keeps the focus
    input.setAttribute('aria-controls', this.node.id);
    input.setAttribute('aria-autocomplete', 'list');
    this.close();
  }

  get isOpen(): boolean {
    return this.items.length > 0;
  }

  get highlighted(): MenuItem | undefined {
    return this.items[this.index];
  }

  show(items: MenuItem[], highlightFirst: boolean): void {
    this.items = items;
    this.node.hidden = !items.length;
    this.node.replaceChildren(...items.map((item, index) => this.row(item, index)));
    this.highlight(highlightFirst && items.length ? 0 : -1);
  }

  close(): void {
    this.show([], false);
  }

  move(step: 1 | -1): void {
    const from = this.index < 0 && step < 0 ? 0 : this.index;
    this.highlight((from + step + this.items.length) % this.items.length);
  }

  private highlight(index: number): void {
    this.index = index;
    const rows = Array.from(this.node.children);
    rows.forEach((row, n) => row.setAttribute('aria-selected', String(n === index)));
    rows[index]?.scrollIntoView({ block: 'nearest' });
    this.input.setAttribute('aria-activedescendant', rows[index]?.id ?? '');
  }

  private row(item: MenuItem, index: number): HTMLElement {
    const usage = element(
      'div',
      'usage',
      element('span', 'word', item.text),
      ` ${item.hint ?? ''}`,
    );
    const row = element('li', 'item', usage, element('div', 'summary', item.summary ?? ''));
    row.id = `${this.node.id}-${index}`;
    row.title = item.summary ?? item.text;
    row.setAttribute('role', 'option');
    row.onclick = () => this.onPick(item);
    return row;
  }
}
