// The arrows between the tables of a database, each from a column to the table that it links to.

function drawLinks(diagram) {
  const origin = diagram.getBoundingClientRect();
  const edgeOf = (element, side) => {
    const box = element.getBoundingClientRect();
    return [box[side] - origin.left, (box.top + box.bottom) / 2 - origin.top];
  };
  const arrows = [...diagram.querySelectorAll("[data-target]")].flatMap((link) => {
    const title = find(`#table-${link.dataset.target} h3`);
    const [x, y] = edgeOf(link, "right");
    const isAhead = edgeOf(title, "left")[0] > x;
    const [endX, endY] = edgeOf(title, isAhead ? "left" : "right");
    const way = isAhead ? -1 : 1;
    const curve = `M${x},${y} C${x + 32},${y} ${endX + 36 * way},${endY} ${endX + 8 * way},${endY}`;
    return [svg("path", { d: curve }), svg("path", { class: "tip", d: `M${endX},${endY} l${9 * way},-4.5 v9 z` })];
  });
  find("svg", diagram).replaceChildren(...arrows);
}

const startTables = (diagram) => keepDrawn(diagram, () => drawLinks(diagram));
