// Tokenizes with the libraries that VS Code itself uses.
const assert = require("node:assert");
const fs = require("node:fs");
const path = require("node:path");
const test = require("node:test");
const oniguruma = require("vscode-oniguruma");
const textmate = require("vscode-textmate");

const [{ scopeName, path: file }] = require("../package.json").contributes.grammars;
const wasm = fs.readFileSync(require.resolve("vscode-oniguruma/release/onig.wasm"));
const grammar = new textmate.Registry({
  onigLib: oniguruma.loadWASM(wasm).then(() => oniguruma),
  loadGrammar: async () => require(path.join("..", file)),
}).loadGrammar(scopeName);

/** The innermost scope of each piece of a line, by its text. */
async function scopesIn(line) {
  const { tokens } = (await grammar).tokenizeLine(line, textmate.INITIAL);
  const text = ({ startIndex, endIndex }) => line.slice(startIndex, endIndex);
  return new Map(tokens.map((token) => [text(token), token.scopes.at(-1)]));
}

const CASES = {
  "entry main(xs: []vec3f32) f32 = sum(xs) -- if": {
    entry: "storage.type.function",
    main: "entity.name.function",
    vec3f32: "support.type",
    sum: "entity.name.function",
    "-- if": "comment.line.double-dash",
  },
  "let in' = iffy + 1.5e-3f32 in t.0 @ (2..<0xff)": {
    "in'": "variable.other",
    iffy: "variable.other",
    "1.5e-3f32": "constant.numeric",
    ".0": "variable.other.property",
    "@": "keyword.operator",
    2: "constant.numeric",
    "..<": "keyword.operator.range",
    "0xff": "constant.numeric",
  },
  '#[linked("a -- b")] type shape = #dot': {
    linked: "entity.other.attribute-name",
    '"a -- b"': "string.quoted.double",
    shape: "entity.name.type",
    "#dot": "variable.other.enummember",
  },
  "x +-- | y": { "+": "keyword.operator", "-- | y": "comment.line.documentation" },
};

for (const [line, expected] of Object.entries(CASES)) {
  test(line, async () => {
    const scopes = await scopesIn(line);
    for (const [text, scope] of Object.entries(expected)) {
      assert.strictEqual(scopes.get(text), `${scope}.wyn`, text);
    }
  });
}

test("every keyword of the compiler's lexer is one here", async () => {
  const lexer = fs.readFileSync(path.join(__dirname, "../../../wyn/front/syntax/lexer.py"), "utf8");
  const keywords = lexer.match(/KEYWORDS = [^]*?\n\)/)[0].match(/(?<=")\w+(?=")/g);
  assert.ok(keywords.length > 20);
  for (const word of keywords) {
    assert.match((await scopesIn(word)).get(word), /^(keyword|storage|constant)/, word);
  }
});
