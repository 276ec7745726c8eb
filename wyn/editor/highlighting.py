"""A Pygments lexer. The package registers it, so that Sphinx and IPython find it as `wyn`."""

from __future__ import annotations

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Name, Number, Operator, Punctuation, String, Whitespace

from wyn.front.syntax.lexer import KEYWORDS

_NAME = r"[A-Za-z_][A-Za-z0-9_']*"
_END = r"(?![\w'])"
_SCALAR = r"(?:bool|[iu](?:8|16|32|64)|f(?:16|32|64))"


class WynLexer(RegexLexer):
    name = "Wyn"
    aliases = ["wyn"]  # noqa: RUF012
    filenames = ["*.wyn"]  # noqa: RUF012
    tokens = {  # noqa: RUF012
        "root": [
            (r"\s+", Whitespace),
            (r"-- \|.*", String.Doc),
            (r"--.*", Comment.Single),
            (r'"[^"\n]*"', String.Double),
            (rf"(?:(?<=\bdef )|(?<=\bentry )|(?<=\bextern )|(?<=\bsig )){_NAME}", Name.Function),
            (rf"(?:true|false){_END}", Keyword.Constant),
            (words(sorted(KEYWORDS), suffix=_END), Keyword),
            (rf"(?:vec[234]|mat[234](?:x[234])?)?{_SCALAR}{_END}", Keyword.Type),
            (_NAME, Name),
            (rf"#\[{_NAME}\]?", Name.Decorator),
            (rf"#{_NAME}", Name.Tag),
            (r"0[xXbB]\w*", Number.Integer),
            (r"\.\.[.<>]?", Operator),
            (r"(?<=[\w')\]}])\.\d+", Name.Attribute),
            (r"(?:\d[\d_]*)?\.\d[\d_]*(?:[eE][+-]?\d+)?\w*|\d[\d_]*[eE][+-]?\d+\w*", Number.Float),
            (r"\d\w*", Number.Integer),
            (r"`[\w'.]+`", Operator.Word),
            (r"@\[", Punctuation),
            (r"(?:[+*/%=!><&^|@~]|-(?!-))+|:>|\?+", Operator),
            (r"[()\[\]{},.:;]", Punctuation),
        ]
    }
