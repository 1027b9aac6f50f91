"""Reading a view as an editor would."""


def text_at(lines, span):
    return lines[span["start"]["line"]][span["start"]["character"] : span["end"]["character"]]


def painted(server, uri, lines):
    """Each semantic token's text and kind. The text must hold nothing past U+FFFF."""
    kinds = server.capabilities["semanticTokensProvider"]["legend"]["tokenTypes"]
    data, line, start, found = server.ask("semanticTokens/full", uri)["data"], 0, 0, []
    for down, across, length, kind, _ in zip(*[iter(data)] * 5, strict=True):
        line, start = line + down, across if down else start + across
        found.append((lines[line][start : start + length], kinds[kind]))
    return found


def lens(server, uri, title):
    return next(each for each in server.ask("codeLens", uri) if each["command"]["title"] == title)
