function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children); // strings become text nodes, never markup
  return made;
}

function withCommas(number) {
  return number.toLocaleString("en");
}
