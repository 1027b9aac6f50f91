"""What it costs to capture a conversation again when it has grown."""

from pathlib import Path

from capture.samples import Claude, append, write

from apx_ls import clock
from benchmark.measuring import check, report, usage
from benchmark.stage import Stage, megabytes
from support.sandbox import APX_LS


def growing(work: Path, captures: int = 20, turns: int = 4000) -> None:
    _long_turn(Stage(work / "long-turn"), captures)
    _long_session(Stage(work / "long-session"), turns)


def _long_turn(stage: Stage, captures: int) -> None:
    stage.settings("[capture]\nquiet_seconds = 0.001")
    claude = Claude(stage, start=clock.now() - clock.DAY)
    append(claude.path, [claude.user("Go on")])
    for remark in range(captures):
        for call in (f"t{remark}.{at}" for at in range(10)):
            ran = claude.calls(call, "Bash", {"command": "make"})
            append(claude.path, [ran, claude.result(call, f"{call} " * 800)])
        append(claude.path, [claude.says(f"Remark {remark}.", stop=None)])
        stage.run("capture")
    check("the long turn's steps", len(stage.tail()[1]["trace"]), captures * 10)
    size = megabytes(claude.path.parent)
    row = f"A {size:.1f} MB turn captured {captures} times as it grows: the log"
    report(row, megabytes(stage.log_folder), "MB", most=2 * size)


def _long_session(stage: Stage, turns: int) -> None:
    claude, rows = Claude(stage), []
    for turn in range(turns):
        rows += [claude.user(f"Ask {turn}"), claude.calls(f"t{turn}", "Read", {"file_path": "a"})]
        rows += [claude.result(f"t{turn}", "word " * 2000), claude.says("Done.")]
        claude.times = iter(range(next(claude.times) + 600_000, 2**62, 1000))
    write(claude.path, rows)
    stage.run("capture")
    idle = min(usage(stage, [APX_LS, "capture"]).cpu_seconds for _ in range(3))
    append(claude.path, [claude.user("One more")])
    grown = usage(stage, [APX_LS, "capture"]).cpu_seconds
    check("the added line", stage.json("messages", "tail", "-n", "1")[0]["body"], "One more")
    row = f"A line added to a {megabytes(claude.path.parent):.0f} MB session: CPU of `capture`"
    report(row, grown * 1000, "ms", f"{idle * 1000:.0f} ms with nothing new", most=1500 * idle)
