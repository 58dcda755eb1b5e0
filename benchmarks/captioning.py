"""Time and memory for each clip, beside SmolVLM2-500M-Video, each in a process of its own.

The peer needs `pip install torchvision num2words`. It sees one frame a second, gets the same
allocator settings, and runs in bfloat16 where the processor has it. Both caption one clip to warm
up before the clock starts; decoding the videos is timed, and loading the models is not.

python benchmarks/captioning.py VIDEO... > peer.jsonl    # the peer's captions, for an audit
"""

import json
import resource
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import psutil
from rows import Row, apart

Captioner = Callable[[list[str]], list[str]]
PEER = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"


def ours(model: str) -> Captioner:
    import vidtell
    from vidtell.hardware import tune_process

    tune_process()
    captioner = vidtell.load(model, device="cpu")
    return lambda videos: [caption.text for caption in captioner.caption_many(videos)]


def peer() -> Captioner:
    import av
    import numpy as np
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from vidtell.hardware import has_bfloat16, tune_process

    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    processor = AutoProcessor.from_pretrained(PEER)
    model = AutoModelForImageTextToText.from_pretrained(PEER, dtype=dtype)
    tune_process()
    ask = {"type": "text", "text": "Describe this video in one short sentence."}
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": [{"type": "video"}, ask]}], add_generation_prompt=True
    )

    def caption(video: str) -> str:
        frames = []
        with av.open(f"file:{video}") as container:
            for frame in container.decode(video=0):
                if frame.time >= len(frames):
                    frames.append(frame.to_ndarray(format="rgb24"))
        count = len(frames)
        about = {"total_num_frames": count, "fps": 1, "duration": count}
        inputs = processor(
            text=prompt,
            videos=[[np.stack(frames)]],
            video_metadata=[{**about, "frames_indices": list(range(count))}],
            do_sample_frames=False,
            return_tensors="pt",
        ).to(dtype)
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=40)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return lambda videos: [caption(video) for video in videos]


def measure(system: Callable[[], Captioner], videos: list[str]) -> tuple[float, float]:
    """Seconds a clip, and gigabytes: this process's peak and what its video readers hold."""
    captioner = system()
    captioner(videos[:1])
    started = time.perf_counter()
    captioner(videos)
    seconds = (time.perf_counter() - started) / len(videos)
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
    memory += sum(child.memory_info().rss for child in psutil.Process().children(recursive=True))
    return seconds, memory / 1e9


def rows(videos: list[Path]) -> Iterator[Row]:
    names = [str(video) for video in videos]
    peer_seconds, peer_memory = apart(measure, peer, names)
    for model in ("default", "fast"):
        seconds, memory = apart(measure, partial(ours, model), names)
        yield Row(
            f"`{model}`, for each of {len(videos)} clips",
            f"{seconds:.2f} s, {memory:.2f} GB",
            f"SmolVLM2-500M-Video: {peer_seconds:.2f} s, {peer_memory:.2f} GB",
            f"{peer_seconds / seconds:.1f} times faster, "
            f"in {memory / peer_memory:.0%} of its memory",
        )


if __name__ == "__main__":
    captioner = peer()
    for video in sys.argv[1:]:
        started, (caption,) = time.perf_counter(), captioner([video])
        row = {"id": Path(video).stem, "caption": caption.strip()}
        print(json.dumps(row | {"seconds": time.perf_counter() - started}), flush=True)
