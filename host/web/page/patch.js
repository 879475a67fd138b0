// Changes the page to match a new drawing of it, and touches only what differs. An element that stays keeps its focus,
// its selection, its scroll position and what was typed into it.

/** A text that is equal for an old and a new node that stand for the same thing. All text nodes have the same one. */
function identityOf(node) {
  if (!(node instanceof Element)) return "";
  return `${node.nodeName} ${node.dataset.key ?? node.getAttribute("href") ?? node.classList[0]}`;
}

/** Makes the children of `parent` match those of `drawing`. Nodes that `parent` lacks are moved out of `drawing`. */
function patchChildren(parent, drawing) {
  const unmatched = Map.groupBy([...parent.childNodes].reverse(), identityOf);
  const pairs = [...drawing.childNodes].map((fresh) => [unmatched.get(identityOf(fresh))?.pop(), fresh]);
  // Unmatched nodes are removed first, since a node that had to move past them would lose its focus.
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
  if (old instanceof HTMLInputElement && old.defaultValue !== fresh.defaultValue && old !== document.activeElement) {
    old.value = fresh.value;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // Only the reader opens and closes a foldable.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The page's security policy forbids setting a style as an attribute.
    else if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of EVENT_HANDLERS) old[name] = fresh[name];
  patchChildren(old, fresh);
}

/** How many items two strings or arrays share at their start (`head`), and of the rest at their end (`tail`). */
function commonEnds(a, b) {
  const shorter = Math.min(a.length, b.length);
  let head = 0;
  while (head < shorter && a[head] === b[head]) head++;
  let tail = 0;
  while (head + tail < shorter && a.at(-1 - tail) === b.at(-1 - tail)) tail++;
  return { head, tail };
}

/** Replaces only the part of a text node that differs, so that a selection before or after that part survives. */
function patchText(node, text) {
  const old = node.data;
  if (old === text) return;
  const { head, tail } = commonEnds(old, text);
  node.replaceData(head, old.length - head - tail, text.slice(head, text.length - tail));
}

/** The visible elements that the reader may be reading, the likeliest first, each as `[element, top on the screen]`. */
function scrollAnchors(root) {
  const selector = "h2, p, tr, pre, summary, .line, .scroll > svg";
  const selected = getSelection().isCollapsed ? null : getSelection().anchorNode?.parentElement;
  const pointedAt = [...root.querySelectorAll(":hover")].at(-1)?.closest(selector);
  // At the top of the page, the heading stays and new things come into view.
  const candidates = scrollY > 0 ? [selected, pointedAt, ...root.querySelectorAll(selector)] : [selected];
  return candidates
    .filter(Boolean)
    .map((element) => [element, element.getBoundingClientRect()])
    .filter(([, box]) => box.bottom > 0 && box.top < innerHeight)
    .map(([element, box]) => [element, box.top]);
}

/** Patches the children of `root`, and scrolls so that what is being read stays where it was on the screen. */
function patchInPlace(root, drawing) {
  const anchors = scrollAnchors(root);
  patchChildren(root, drawing);
  const [anchor, oldTop] = anchors.find(([element]) => element.isConnected) ?? [];
  if (!anchor) return;
  const moved = anchor.getBoundingClientRect().top - oldTop;
  // Even a scroll by zero would interrupt a scroll that the reader has begun.
  if (Math.abs(moved) >= 1) scrollBy(0, moved);
}
