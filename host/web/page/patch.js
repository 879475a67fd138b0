// Changes the page to match a new drawing of it, and touches only what differs. An element that stays keeps its focus,
// its selection, its scroll position and what was typed into it.

/** Nodes stand for the same thing if they have the same `data-key` or else, for links, the same address. */
function identityOf(node) {
  if (!(node instanceof Element)) return "";
  return `${node.nodeName} ${node.dataset.key ?? node.getAttribute("href") ?? node.classList[0]}`;
}

/** Takes the nodes that it needs out of `drawing`. */
function patchChildren(parent, drawing) {
  const unmatched = Map.groupBy([...parent.childNodes].reverse(), identityOf);
  const pairs = [...drawing.childNodes].map((fresh) => [unmatched.get(identityOf(fresh))?.pop(), fresh]);
  // These go first, since moving a node past them would cost it its focus.
  for (const node of [...unmatched.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const [old, fresh] of pairs) {
    if (old === next) next = next.nextSibling;
    else parent.insertBefore(old ?? fresh, next);
    if (old instanceof Element) patchElement(old, fresh);
    else if (old) patchText(old, fresh.data);
  }
}

function patchElement(old, fresh) {
  if (old instanceof HTMLInputElement && old.defaultValue !== fresh.defaultValue && old !== document.activeElement)
    old.value = fresh.value;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // What is unfolded is the reader's to say.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The page's security policy forbids setting this as an attribute.
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of HANDLERS) old[name] = fresh[name];
  patchChildren(old, fresh);
}

/** A selection in the part before or after the change survives. */
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  let [head, tail] = [0, 0];
  while (head < old.length && old[head] === text[head]) head++;
  while (head + tail < Math.min(old.length, text.length) && old.at(-1 - tail) === text.at(-1 - tail)) tail++;
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/** The things that may be being read, the likeliest first, each with its height on the screen. */
function landmarks(root) {
  const kinds = "h2, p, tr, pre, summary, .line, .scroll > svg";
  const selected = getSelection().isCollapsed ? null : getSelection().anchorNode?.parentElement;
  const pointedAt = [...root.querySelectorAll(":hover")].at(-1)?.closest(kinds);
  // At the top of the page, the heading stays and new things come into view.
  const candidates = scrollY > 0 ? [selected, pointedAt, ...root.querySelectorAll(kinds)] : [selected];
  return candidates
    .filter(Boolean)
    .map((element) => [element, element.getBoundingClientRect()])
    .filter(([, box]) => box.bottom > 0 && box.top < innerHeight)
    .map(([element, box]) => [element, box.top]);
}

/** Scrolls by as much as the change has moved what is being read. */
function patchInPlace(root, drawing) {
  const before = landmarks(root);
  patchChildren(root, drawing);
  const [landmark, top] = before.find(([element]) => element.isConnected) ?? [];
  const moved = landmark ? landmark.getBoundingClientRect().top - top : 0;
  // Even a scroll by nothing would stop one that the reader has begun.
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}
