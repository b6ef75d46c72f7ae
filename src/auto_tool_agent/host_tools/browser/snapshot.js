// Gives what a frame shows as plain HTML, with each control written out under a name of its own.
// `taken` holds the controls of earlier frames.
(taken) => {
  const controls = [], elements = [], counts = new Map(), links = new Map();
  const tidy = (text) => (text ?? "").replace(/\s+/g, " ").trim();
  const escaped = (text) => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);
  const count = (isField, name) => {
    const key = `${isField} ${name.toLowerCase()}`;
    return counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
  };
  taken.forEach((control) => count(control.isField, control.label));

  const kindOf = (element) => {
    if (element.matches("a[href]")) return "link";
    if (element.matches("select")) return "choice";
    if (element.matches("[type=checkbox], [type=radio], [role=checkbox], [role=radio], [role=switch]")) return "box";
    if (element.matches("button, summary, input:is([type=submit], [type=button], [type=reset], [type=image])")) return "button";
    if (element.matches("input, textarea") || element.isContentEditable) return "field";
    const isMadeButton = element.matches("[role=button], [role=link], [role=tab], [role=menuitem], [role=option], [onclick]");
    // A handler on a whole row or panel must not hide what is in it.
    const holdsMore = () => element.matches("body, tr, td, table") || element.querySelector("a, button, input, select, textarea");
    return isMadeButton && !holdsMore() ? "button" : "";
  };

  const labelOf = (element, kind) => {
    const label = element.labels?.[0]?.cloneNode(true);
    label?.querySelectorAll("select, textarea").forEach((inner) => inner.remove());
    const isPressed = kind === "link" || kind === "button";
    const shown = isPressed ? element.innerText || element.textContent || element.value : label?.textContent;
    const attributes = ["aria-label", "placeholder", "title", "alt", "name", "id"].map((name) => element.getAttribute(name));
    return [shown, element.querySelector("img[alt]")?.alt, ...attributes, element.textContent].map(tidy).find(Boolean) ?? kind;
  };

  const stateOf = (element, kind) => {
    if (kind === "box") return element.checked || element.ariaChecked === "true" ? " = on" : " = off";
    const texts = (options) => [...options].map((option) => option.label).join(" / ");
    if (kind === "choice") return ` = ${texts(element.selectedOptions)}; one of ${texts(element.options)}`;
    const value = kind === "field" && tidy(element.value ?? element.innerText);
    return value ? ` = ${element.type === "password" ? "(hidden)" : value}` : "";
  };

  const named = (element, kind) => {
    const label = labelOf(element, kind), isField = kind === "field" || kind === "choice";
    const leadsAway = kind === "link" && /^(?!#|javascript:)./.test(element.getAttribute("href"));
    const key = `${label} ${element.href}`;
    if (leadsAway && links.has(key)) return links.get(key);
    const number = count(isField, label), name = number > 1 ? `${label} #${number}` : label;
    controls.push({ name, label, isField });
    elements.push(element);
    if (!leadsAway) return escaped(` [${kind === "link" ? "button" : kind}: ${name}${stateOf(element, kind)}] `);
    return links.set(key, `<a href="${escaped(element.getAttribute("href"))}">${escaped(name)}</a>`).get(key);
  };

  const childrenOf = (element) => {
    if (element.matches("details:not([open])")) return element.querySelectorAll(":scope > summary");
    const assigned = element.assignedNodes?.() ?? [];
    return assigned.length ? assigned : (element.shadowRoot ?? element).childNodes;
  };

  const written = (node, isShown) => {
    if (node.nodeType === Node.TEXT_NODE) return isShown ? escaped(node.data) : "";
    if (node.nodeType !== Node.ELEMENT_NODE || node.matches("script, style, noscript, iframe, svg")) return "";
    const style = getComputedStyle(node), isVisible = style.visibility === "visible";
    if (style.display === "none") return "";
    if (node.matches("img")) return node.alt ? escaped(` (picture: ${node.alt}) `) : "";
    const kind = isVisible && kindOf(node), isBlock = /^(block|flex|grid)$/.test(style.display);
    if (kind) return isBlock ? `<div>${named(node, kind)}</div>` : named(node, kind);
    const isMarkup = /^(h\d|p|[uod]l|li|d[td]|t(able|head|body|[rdh])|pre|code|blockquote|[bh]r)$/.test(node.localName);
    const tag = isMarkup ? node.localName : isBlock ? "div" : "span";
    const inside = [...childrenOf(node)].map((child) => written(child, isVisible)).join("");
    return `<${tag}${node.colSpan > 1 ? ` colspan="${node.colSpan}"` : ""}>${inside}</${tag}>`;
  };

  const html = written(document.body ?? document.documentElement ?? document, true);
  return { elements, text: { html, controls, base: document.baseURI } };
}
