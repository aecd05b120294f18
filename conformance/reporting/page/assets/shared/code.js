// PTX, machine code and CUDA C++, highlighted.

const grammar = (...parts) => new RegExp(parts.map((part) => part.source).join("|"), "gm");
const ASSEMBLY = grammar(
  /(?<comment>\/\/.*)/,
  /(?<label>[$.]L(?:_|\d)\w*)/,
  /(?<register>%[\w.]+|\bU?[RP](?:\d+|[ZT])\b)/,
  /(?<opcode>(?<=^[ \t]*(?:@!?%?\w+[ \t]+)?)[a-zA-Z][\w.:]*(?=[ \t;]))/,
  /(?<directive>(?<![\w$])\.[a-z_][\w:]*)/,
  /(?<number>(?<![\w$])\d[\w.]*)/,
);
const CXX = grammar(
  /(?<comment>\/\/.*)/,
  /(?<label>"(?:\\.|[^"\\\n])*")/,
  /(?<directive>\b(?:__[a-z]+__|extern|static|const|volatile|struct|union|template|asm)\b)/,
  /(?<opcode>\b(?:if|else|for|while|do|switch|case|return)\b)/,
  /(?<register>\b(?:void|bool|char|short|int|long|float|double|(?:un)?signed|__int128)\b)/,
  /(?<number>(?<![\w$])\d[\w.]*)/,
);
const MOST_HIGHLIGHTED_CHARACTERS = 100_000;

function highlighted(text, tokens = ASSEMBLY) {
  if (text.length > MOST_HIGHLIGHTED_CHARACTERS) return text;
  const pieces = [];
  let done = 0;
  for (const match of text.matchAll(tokens)) {
    const kind = Object.keys(match.groups).find((name) => match.groups[name]);
    pieces.push(text.slice(done, match.index), el("span", { class: `code-${kind}` }, match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, text.slice(done)];
}
