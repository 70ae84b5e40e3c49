/** Elements, made without HTML, so that text from the kernel stays text. */

export function element<K extends keyof HTMLElementTagNameMap>(
  tag: K,
  name: string,
  ...children: (Node | string)[]
): HTMLElementTagNameMap[K] {
  const node = document.createElement(tag);
  node.className = `ipyopair-${name}`;
  node.append(...children);
  return node;
}

export function button(label: string, title: string, onClick: () => void): HTMLButtonElement {
  const node = element('button', 'button', label);
  node.title = title;
  node.onclick = onClick;
  return node;
}

/** Keep an event from the browser and from JupyterLab's shortcuts. */
export function consume(event: Event): void {
  event.preventDefault();
  event.stopPropagation();
}
