import json
import subprocess
from collections import Counter

from support.apx import apx_command, storage
from support.rows import bodies
from support.sandbox import APX_LS


def body(writer, number):
    return f"writer{writer} {number} " + "x" * (100_000 if number % 250 == 0 else number % 300)


def test_eight_writers_with_apx_among_them_lose_double_and_interleave_nothing(
    server, sandbox, long_run
):
    each = 12_500 if long_run else 500
    server.command("apx.tail", follow=True)
    options = {"cwd": sandbox.project, "env": sandbox.env, "stdout": subprocess.DEVNULL}
    writers = []
    for writer in range(8):
        said = [body(writer, number) for number in range(each)]
        given = sandbox.folder / f"writer{writer}"
        given.write_text("".join(json.dumps({"prompt": text}) + "\n" for text in said))
        script = f"""
        const {{ readFileSync }} = await import("node:fs");
        for (const line of readFileSync(0, "utf8").trim().split("\\n")) {{
          const row = {{ channel: "engine", direction: "in", body: JSON.parse(line).prompt }};
          apx.appendMessageToFs({{ projectRoot: {json.dumps(storage(sandbox))}, ...row }});
          await new Promise((resolve) => setTimeout(resolve, 4));
        }}"""
        with given.open() as stdin:
            command = apx_command(script) if writer < 2 else [APX_LS, "log"]
            writers.append(subprocess.Popen(command, stdin=stdin, **options))

    wanted = Counter(body(writer, number) for writer in range(8) for number in range(each))
    seen = 0
    while any(process.poll() is None for process in writers):
        latest = bodies(server.command("apx.tail", view=False)["messages"])
        hits = bodies(
            server.command("apx.search", query="writer3", view=False, limit=20)["messages"]
        )
        assert Counter(latest) <= wanted
        numbers = [int(hit.split()[1]) for hit in hits]
        assert numbers == list(range(*numbers[:1] or [0], -1, -1))[: len(numbers)]
        seen += bool(hits)
    assert seen and [process.returncode for process in writers] == [0] * 8
    assert Counter(bodies(sandbox.rows())) == wanted
    found = server.command("apx.search", query="writer", limit=100_000, view=False)["messages"]
    assert Counter(bodies(found)) == wanted
