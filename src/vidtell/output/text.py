"""Plain text: a line for each row, with tabs between the path, the times and the caption."""

from vidtell.output.rows import Format, VideoRows, clock
from vidtell.terminal import printable


def _render(video: VideoRows, named: bool) -> str:
    lines = []
    for row in video.rows:
        times = f"{clock(row.start)}-{clock(row.end)}"
        fields = [row.video] * named + [times] * video.split + [row.caption]
        lines.append("\t".join(map(printable, fields)) + "\n")
    return "".join(lines)


TEXT = Format(_render, "text/plain")
